//! Generates the services' code. `protox` reads the `.proto` files, so that no `protoc` is needed.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=hushmath");
    let files = std::fs::read_dir("./hushmath/v1")?.map(|entry| entry.map(|entry| entry.path()));
    let mut files = files.collect::<Result<Vec<_>, _>>()?;
    files.sort();
    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_source_info(true).include_imports(true).open_files(files)?;
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    std::fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;
    tonic_prost_build::configure()
        .build_transport(false)
        .bytes(".hushmath.v1.Chunk")
        .bytes(".hushmath.v1.BlindRequest")
        .bytes(".hushmath.v1.ReleaseRequest")
        .bytes(".hushmath.v1.Half")
        .bytes(".hushmath.v1.Upload")
        .bytes(".hushmath.v1.Piece")
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
