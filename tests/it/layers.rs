//! Imports run one way, and every dependency is used.

use std::{
    fs,
    path::{Path, PathBuf},
};

fn sources(folder: &str) -> Vec<(PathBuf, String)> {
    let (mut found, mut folders) = (Vec::new(), vec![Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                found.push((path.clone(), fs::read_to_string(path).unwrap()));
            }
        }
    }
    found
}

#[test]
fn no_layer_reaches_past_its_own() {
    for (folder, forbidden) in [
        (
            "server/domain/src",
            &["countersign_server", "tokio", "std::fs", "SystemTime", "Instant::", "::now(", "now_v7", "new_v4"][..],
        ),
        ("server/src", &["leptos", "countersign_app"]),
        ("server/src/store", &["gateway::", "connectors::", "api::"]),
        ("server/src/connectors", &["store::", "gateway::", "tenant::", "auth::{", "Gateway"]),
        ("server/src/gateway", &["sqlx", "api::", "workers::"]),
        ("server/src/auth", &["sqlx"]),
        ("server/src/workers", &["sqlx"]),
        // No route leads from an agent's key to a decision.
        ("server/src/api", &["sqlx", "store::", ".decide(", ".revise(", "Member", "Admin", ".operator("]),
        ("app/src", &["sqlx", ".operator("]),
        ("src", &["sqlx"]),
    ] {
        for (path, source) in sources(folder) {
            let source = source.replace("fixtures::now(", "");
            let found: Vec<_> = forbidden.iter().filter(|word| source.contains(**word)).collect();
            assert!(found.is_empty(), "{} uses {found:?}", path.display());
        }
    }
}

#[test]
fn there_is_one_text_area() {
    let users: Vec<_> = sources("app/src")
        .into_iter()
        .filter(|(_, source)| source.contains("<textarea") || source.contains("inner_html"))
        .collect();
    assert!(matches!(&users[..], [(path, _)] if path.ends_with("components/form.rs")));
}

#[test]
fn every_dependency_is_used() {
    for (manifest, folders) in [
        (".", &["src", "tests", "benches"][..]),
        ("app", &["app"]),
        ("server", &["server/src"]),
        ("server/domain", &["server/domain"]),
        ("testkit", &["testkit"]),
    ] {
        let code: String = folders.iter().flat_map(|folder| sources(folder)).map(|(_, source)| source).collect();
        let listed =
            fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(manifest).join("Cargo.toml")).unwrap();
        let names = listed
            .split_once("[dependencies]")
            .unwrap()
            .1
            .lines()
            .filter_map(|line| line.strip_suffix(".workspace = true"));
        let unused: Vec<_> = names.filter(|name| !code.contains(&format!("{}::", name.replace('-', "_")))).collect();
        assert!(unused.is_empty(), "{manifest} does not use {unused:?}");
    }
}
