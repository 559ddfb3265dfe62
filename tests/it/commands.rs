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
