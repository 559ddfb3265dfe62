use serde_json::{Value, json};

use crate::{Agent, Browser, Installation, Node, Relay, Security};

pub const PASSWORD: &str = "a long enough password";
pub const SENDER: &str = "support@acme.example";

/// A request for a plain mail with a subject of its own, and `more` laid over the request.
pub fn draft(more: Value) -> Value {
    let mut request = json!({"kind": "email.send", "arguments": {"to": "jo@example.com", "subject": crate::unique("Order "), "text": "Hello Jo"}});
    for (key, value) in more.as_object().unwrap() {
        match value.as_object().filter(|_| key == "arguments") {
            Some(arguments) => request[key].as_object_mut().unwrap().extend(arguments.clone()),
            None => request[key] = value.clone(),
        }
    }
    request
}

/// A tenant with a sender, an agent, a reviewer and no undo window.
#[derive(Clone)]
pub struct Team {
    pub installation: Installation,
    pub slug: String,
    pub relay: Relay,
    pub agent: Agent,
    pub reviewer: Browser,
}

impl Team {
    pub async fn on(node: &Node) -> Self {
        let (installation, slug) = (node.installation.clone(), crate::unique("t"));
        installation.run(&["tenant", "add", &slug], "").await.unwrap();
        let (agent, reviewer) = (Agent::new(&node.url, String::new()), Browser::new(&node.url));
        let mut team = Self { installation, slug, relay: Relay::start(Security::None).await, agent, reviewer };
        team.run(&["sender", "add", SENDER, "--url", &team.relay.url]).await;
        team.apply_policy("").await;
        (team.agent, team.reviewer) =
            (team.add_agent("writer", "propose").await, team.add_member("ana", "reviewer").await);
        team
    }

    pub async fn try_run(&self, words: &[&str], input: &str) -> Result<String, String> {
        self.installation.run(&[words, &["--tenant", &self.slug]].concat(), input).await
    }

    pub async fn run(&self, words: &[&str]) -> String {
        self.try_run(words, "").await.unwrap()
    }

    pub async fn id(&self) -> String {
        self.installation.value(&format!("select id from tenants where slug = '{}'", self.slug)).await
    }

    pub fn address(&self, name: &str) -> String {
        format!("{name}.{}@acme.example", self.slug)
    }

    pub async fn apply_policy(&self, rest: &str) {
        self.run(&["policy", "apply", &self.installation.file(format!("undo_window = '0s'\n{rest}"))]).await;
    }

    pub async fn add_agent(&self, name: &str, scope: &str) -> Agent {
        Agent::new(&self.agent.url, self.run(&["agent", "add", name, "--scope", scope]).await)
    }

    pub async fn add_member(&self, name: &str, roles: &str) -> Browser {
        self.try_run(&["member", "add", &self.address(name), "--role", roles, "--password-stdin"], PASSWORD)
            .await
            .unwrap();
        let mut browser = Browser::new(&self.reviewer.url);
        assert_eq!(browser.sign_in(&self.address(name), PASSWORD).await.status, 303);
        browser
    }

    pub async fn approved(&self, request: &Value) -> Value {
        let proposal = self.agent.propose(request).await;
        self.reviewer.approve(&proposal).await;
        proposal
    }

    /// An approved proposal that waits until the tenant is resumed.
    pub async fn approved_and_paused(&self, request: &Value) -> Value {
        self.run(&["pause"]).await;
        self.approved(request).await
    }
}
