"""Grants and role membership, and the databases that a connection may not name."""

from urllib.parse import quote

import pytest

from blackbox.harness.installation import CommandError


def test_role_membership_is_granted_and_revoked(desk, shop):
    team = f"{shop.analyst}_team"
    shop.sql(f"create role {team}; grant {team} to {shop.role} with admin option")
    desk.connect(shop, allow=[team])

    for verb, is_member in [("grant", True), ("revoke", False)]:
        request = shop.request("access.change", principal=shop.analyst, resource=team, **{verb: ["member"]})
        assert desk.carry_out(request)["status"] == "succeeded"
        assert shop.sql(f"select pg_has_role('{shop.analyst}', '{team}', 'member')") == [(is_member,)]
    request = shop.request("access.change", principal=shop.analyst, resource=shop.role, grant=["member"])
    assert "does not allow" in desk.agent.refusal(request)


def test_a_grant_that_can_only_partly_be_made_is_not_made(desk, shop):
    desk.connect(shop)
    request = shop.request("access.change", principal=shop.analyst, resource="customers", grant=["select", "truncate"])

    assert (desk.carry_out(request)["status"], shop.effects()) == ("failed", 0)


def test_a_unix_socket_is_refused(postgres, tenant, tmp_path):
    for url in [
        f"postgres://shop@{quote(str(tmp_path), safe='')}/shop",
        f"postgres://shop@127.0.0.1:{postgres.port}/shop?host={tmp_path}",
        f"postgres:///shop?host={tmp_path}",
    ]:
        with pytest.raises(CommandError, match="Unix socket"):
            tenant.run("connection", "add", "shop", "--url", url, "--allow", "customers")


def test_countersigns_own_database_is_refused(countersign, tenant):
    with pytest.raises(CommandError, match="own database"):
        tenant.run("connection", "add", "self", "--url", countersign.database.url, "--allow", "approvals")
