import os

import pytest

from blackbox.harness.agent import Agent
from blackbox.harness.desk import Desk
from blackbox.harness.installation import installation
from blackbox.harness.postgres import scratch_postgres
from blackbox.harness.relay import Relay
from blackbox.harness.reviewer import Reviewer
from blackbox.harness.servers import tcp_server
from blackbox.harness.tenant import Tenant
from blackbox.targets.api import Api
from blackbox.targets.database import Shop
from blackbox.targets.git import Remote
from blackbox.targets.upstream import Upstream

# No test may report to a tracing service, or reach loopback by way of a proxy.
os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", no_proxy="127.0.0.1")


@pytest.fixture(scope="session")
def postgres():
    with scratch_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def countersign(postgres):
    with installation(postgres) as made:
        yield made


@pytest.fixture(scope="session")
def url(countersign):
    return countersign.start_node().url


@pytest.fixture
def relay():
    return Relay()


@pytest.fixture
def relay_port(relay):
    with tcp_server(relay.converse) as port:
        yield port


@pytest.fixture
def tenant(countersign, relay_port):
    tenant = Tenant(countersign)
    tenant.add_sender(relay_port)
    return tenant


@pytest.fixture
def agent(url, tenant):
    return Agent(url, tenant.add_agent("support-bot"))


@pytest.fixture
def reviewer(url, tenant):
    return Reviewer(url, tenant.add_reviewer("ana"))


@pytest.fixture
def desk(url, tenant):
    return Desk(tenant, url)


@pytest.fixture
def shop(postgres):
    with Shop(postgres) as target:
        yield target


@pytest.fixture
def remote():
    with Remote() as target:
        yield target


@pytest.fixture
def api():
    with Api() as target:
        yield target


@pytest.fixture
def upstream():
    with Upstream() as target:
        yield target
