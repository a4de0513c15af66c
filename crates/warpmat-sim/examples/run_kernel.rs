//! Runs one kernel on buffers that are kept in files, and prints what the checks find.
//!
//! ```text
//! run_kernel FILE.ptx KERNEL 8x8 16x16 BUFFER...
//! ```
//!
//! The kernel gets a pointer to each buffer. The last one is its result: it starts uninitialised,
//! with its file's size, and is written back.

use std::process::ExitCode;

use warpmat_sim::{Allocation, Launch, Machine, Sources, Span};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn shape(text: &str) -> Result<[u32; 3]> {
    let mut shape = [1; 3];
    for (size, digits) in shape.iter_mut().zip(text.split('x')) {
        *size = digits.parse()?;
    }
    Ok(shape)
}

fn main() -> Result<ExitCode> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [ptx, kernel, grid, block, inputs @ .., output] = &arguments[..] else {
        return Err("usage: run_kernel FILE.ptx KERNEL GRID BLOCK BUFFER...".into());
    };
    let mut machine = Machine::new();
    let module = machine.load(&std::fs::read_to_string(ptx)?)?;
    let mut launch = Launch::new(shape(grid)?, shape(block)?);
    for input in inputs {
        let bytes = std::fs::read(input)?;
        let address = machine.alloc(Allocation::new(bytes.len() as u64))?;
        machine.write(Span::bytes(address, bytes.len() as u64), &bytes)?;
        launch = launch.argument(&address.to_le_bytes());
    }
    let size = std::fs::metadata(output)?.len();
    let address = machine.alloc(Allocation::new(size))?;
    let outcome = machine.launch(&module, kernel, &launch.argument(&address.to_le_bytes()))?;
    let mut result = vec![0; size as usize];
    machine.read(Span::bytes(address, size), &mut result)?;
    std::fs::write(output, result)?;

    print!("{}", String::from_utf8_lossy(outcome.output()));
    println!(
        "{} steps, {} bytes of shadow memory",
        outcome.steps(),
        outcome.shadow_bytes()
    );
    let findings = machine.take_findings();
    for finding in &findings {
        eprintln!("{}", finding.render(&Sources::from_disk()));
    }
    Ok(ExitCode::from(u8::from(!findings.is_empty())))
}
