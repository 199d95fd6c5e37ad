//! The command line.

fn main() {
    hushmath::main()
}
