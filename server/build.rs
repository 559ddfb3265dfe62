fn main() {
    // Otherwise sqlx's macros would connect to whatever DATABASE_URL the person building has set.
    println!("cargo::rerun-if-env-changed=SQLX_OFFLINE");
    if std::env::var_os("SQLX_OFFLINE").is_none() {
        println!("cargo::rustc-env=SQLX_OFFLINE=true");
    }
    println!("cargo::rerun-if-changed=../migrations");
}
