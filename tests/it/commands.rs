use crate::start;

#[tokio::test]
async fn commands_list_what_there_is_and_link_to_the_running_server() {
    let (node, team) = start().await;
    assert_eq!(team.installation.run(&["tenant", "list"], "").await.unwrap(), team.slug);
    assert_eq!(team.run(&["agent", "list"]).await, "writer\tpropose");
    assert_eq!(team.run(&["member", "list"]).await, format!("{}\treviewer", team.address("ana")));
    assert!(team.run(&["member", "reset", &team.address("ana")]).await.starts_with(&node.url));
    assert!(team.try_run(&["notices"], "").await.unwrap_err().contains("--off"));
}

#[tokio::test]
async fn a_mistyped_data_directory_does_not_become_an_installation() {
    let nowhere =
        countersign_testkit::Installation::new(env!("CARGO_BIN_EXE_countersign")).await.with("DATABASE_URL", "");
    assert!(nowhere.run(&["audit", "key"], "").await.unwrap_err().contains("holds no database"));
    assert!(!nowhere.data_dir().exists());
}

#[tokio::test]
async fn the_demo_keeps_out_of_a_real_installation() {
    let (_node, team) = start().await;
    let demo = team.installation.run(&["demo", "--listen", "127.0.0.1:0"], "");
    let refusal = tokio::time::timeout(std::time::Duration::from_secs(60), demo).await.unwrap().unwrap_err();
    assert!(refusal.contains("no place for the demo"));
    assert_eq!(team.installation.run(&["tenant", "list"], "").await.unwrap(), team.slug);
}

#[tokio::test]
async fn a_key_rotation_that_was_interrupted_is_finished_and_not_begun_again() {
    let (_node, team) = start().await;
    let installation = &team.installation;
    installation.sql("alter table tenants add constraint stop check (key_generation = 1)").await;
    installation.run(&["keys", "rotate"], "").await.unwrap_err();
    installation.sql("alter table tenants drop constraint stop").await;
    installation.run(&["keys", "rotate"], "").await.unwrap();
    assert_eq!(installation.value("select key_generation from tenants").await, "2");
}

#[tokio::test]
async fn a_forgotten_database_url_does_not_make_a_second_database() {
    let (_node, team) = start().await;
    let forgetful = team.installation.clone().with("DATABASE_URL", "");
    assert!(forgetful.run(&["tenant", "add", "acme"], "").await.unwrap_err().contains("Set DATABASE_URL"));
}

#[tokio::test]
async fn a_node_that_lacks_the_latest_keys_is_not_ready() {
    let (node, team) = start().await;
    let status = async || reqwest::get(format!("{}/readyz", node.url)).await.unwrap().status().as_u16();
    assert_eq!(status().await, 200);
    team.installation.sql("insert into key_fingerprints values (2, sha256('elsewhere'))").await;
    assert_eq!(status().await, 503);
}

#[tokio::test]
async fn erasing_a_senders_own_address_is_refused() {
    let (_node, team) = start().await;
    assert!(team.try_run(&["erase", countersign_testkit::SENDER], "").await.unwrap_err().contains("own address"));
}

#[tokio::test]
async fn earlier_policies_and_todays_senders_can_be_read_back() {
    let (_node, team) = start().await;
    team.apply_policy("approvals = 2").await;
    assert_eq!(team.run(&["policy", "show", "--version", "1"]).await, "undo_window = '0s'");
    assert!(team.try_run(&["policy", "show", "--version", "3"], "").await.unwrap_err().contains("no version 3"));
    assert!(team.run(&["sender", "list"]).await.contains(&team.relay.url));
}
