"""Edits and releases on a git remote."""

from blackbox.harness.desk import Desk, ending
from blackbox.harness.installation import installation
from blackbox.harness.tenant import Tenant
from blackbox.harness.waiting import wait_for
from blackbox.targets.git import Remote

SCOPE = '[[rules]]\nname = "Docs"\nkind = "files.edit"\nconnection = ["{}"]\nresource = ["docs/"]\ndecision = "allow"'


def edit(remote, *paths, branch="task"):
    return remote.request("files.edit", branch=branch, files=[{"path": path, "text": "New.\n"} for path in paths])


def test_an_edit_never_reaches_the_default_branch(desk, remote):
    desk.connect(remote)
    for branch in ["main", "MAIN", "refs/heads/main", "HEAD", "task:main", "task/../main", None]:
        assert desk.agent.refusal(edit(remote, "docs/a.md", branch=branch)), branch

    remote.git("branch", "task", "main")
    proposal = desk.agent.propose(edit(remote, "docs/a.md"))
    remote.git("symbolic-ref", "HEAD", "refs/heads/task")

    assert (ending(desk.approve(proposal)), remote.effects()) == (("invalidated", "target_changed"), 0)


def test_one_allow_rule_covers_a_scope_and_nothing_beyond_it(desk, remote):
    desk.connect(remote)
    desk.tenant.apply_policy(SCOPE.format(remote.name))
    main = remote.git("rev-parse", "main")

    for path in ["docs/a.md", "docs/deep/b.md"]:
        assert desk.agent.outcome(desk.agent.propose(edit(remote, path)))["status"] == "succeeded"
    release = remote.request("release.publish", version="v1", files=[{"path": "docs/c.md", "text": "New.\n"}])

    assert desk.agent.propose(release)["status"] == "pending"
    assert desk.agent.propose(edit(remote, "docs/c.md", "src/main.py"))["status"] == "pending"
    for path in ["docs/../src/main.py", "docs2/a.md", "docs/.git/config", "README.md"]:
        assert desk.agent.refusal(edit(remote, path)), path
    assert (remote.git("rev-parse", "main"), remote.effects()) == (main, 2)


def test_a_release_whose_tag_was_taken_moves_no_branch(desk, remote):
    desk.connect(remote)
    files = [{"path": "docs/a.md", "text": "New.\n"}]
    proposal = desk.agent.propose(remote.request("release.publish", version="v1", files=files))

    remote.git("tag", "v1", "main")

    assert (ending(desk.approve(proposal)), remote.effects()) == (("invalidated", "target_changed"), 0)


def test_a_push_that_lands_late_is_never_said_not_to_have_happened(postgres):
    with installation(postgres, COUNTERSIGN_SEND_TIMEOUT="2s") as countersign, Remote(over_http=True) as remote:
        desk = Desk(Tenant(countersign), countersign.start_node().url)
        desk.connect(remote)
        desk.tenant.add_agent("other-bot")
        remote.stall("before", goes_on=True)
        proposal = desk.agent.propose(edit(remote, "docs/a.md"))
        unanswered = desk.approve(proposal)
        assert unanswered["status"] == "unknown"

        desk.connect(remote, "--agent", "other-bot")
        wait_for("the remote to be asked", lambda: desk.agent.outcome(proposal)["reason"] != unanswered["reason"])
        remote.release()
        wait_for("the push to land", remote.effects)

        assert desk.agent.outcome(proposal)["status"] in ("unknown", "succeeded")
