fn main() -> std::process::ExitCode {
    accede::cli::main()
}
