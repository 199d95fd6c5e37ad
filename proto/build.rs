//! Generates the services' code. `protox` reads the `.proto` files, so that no `protoc` is needed.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=hushmath");
    let files = ["hushmath/v1/jobs.proto", "hushmath/v1/prefhe.proto", "hushmath/v1/spdz.proto"];
    tonic_prost_build::configure()
        .build_transport(false)
        .bytes(".hushmath.v1.Chunk")
        .bytes(".hushmath.v1.Upload")
        .bytes(".hushmath.v1.Piece")
        .compile_fds(protox::compile(files, ["."])?)?;
    Ok(())
}
