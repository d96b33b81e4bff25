use clap::Parser;
use meguru_fuzz::Campaign;
use std::process::ExitCode;

fn main() -> ExitCode {
    match Campaign::parse().run() {
        Ok(report) => {
            println!("{report}");
            ExitCode::from(u8::from(report.failed() > 0))
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
