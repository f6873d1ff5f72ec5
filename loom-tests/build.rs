//! Swaps the library's platform for `platform/`, with no `RUSTFLAGS`.

fn main() {
    println!("cargo::rustc-cfg=millpond_loom");
    // The source names the library's optional features, which stay off here.
    println!(r#"cargo::rustc-check-cfg=cfg(feature, values("metrics", "serde"))"#);
    println!("cargo::rerun-if-changed=build.rs");
}
