//! `warpmat columns`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;

use anyhow::{Result, bail};
use warpmat_io::{Shape, ensure_memory};

use crate::args::{MatrixInput, Operand, OutputOptions, with_type};
use crate::arrays::{self, DATA_MOVEMENT_SECONDS, Value};
use crate::job::Job;

/// Extract columns from the ELLPACK form of a matrix
#[derive(clap::Args)]
#[command(after_help = "Example:\n  warpmat columns examples/data/sparse12.mtx 3,7,9-11")]
pub struct Args {
    /// A matrix, or a folder from `ell pack`; `-` is standard input
    a: PathBuf,
    /// Columns from 0, such as 3,7,10-12, in the order wanted [default: all]
    list: Option<List>,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    input: MatrixInput,
}

/// Ranges with both ends included. One that starts above its end runs backwards.
#[derive(Clone)]
struct List(Vec<(usize, usize)>);

impl FromStr for List {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let range = |item: &str| {
            let (first, last) = item.split_once(['-', '–']).unwrap_or((item, item));
            first.trim().parse().ok().zip(last.trim().parse().ok())
        };
        let ranges = text.split(',').map(range).collect::<Option<_>>();
        ranges
            .map(Self)
            .ok_or("expected column numbers from 0 and ranges, such as 3,7,10-12")
    }
}

impl List {
    fn expand(&self, a: &Operand) -> Result<Vec<usize>> {
        let shape = a.matrix.shape();
        if let Some(last) = self
            .0
            .iter()
            .map(|&(a, b)| a.max(b))
            .find(|&last| last >= shape.cols())
        {
            bail!(
                "{} is {shape}, so it has no column {last}\n  help: columns count from 0, so the last is {}",
                a.name,
                shape.cols().saturating_sub(1)
            );
        }
        let count: u128 = self.0.iter().map(|&(a, b)| a.abs_diff(b) as u128 + 1).sum();
        ensure_memory(count * 32, &format!("a list of {count} columns"))?;
        let steps = |&(first, last): &(usize, usize)| {
            (0..=first.abs_diff(last)).map(move |step| {
                if first <= last {
                    first + step
                } else {
                    first - step
                }
            })
        };
        Ok(self.0.iter().flat_map(steps).collect())
    }
}

pub fn run(args: &Args, job: &mut Job) -> Result<ExitCode> {
    let a = args.input.read(&args.a)?;
    let all = List(
        a.matrix
            .shape()
            .cols()
            .checked_sub(1)
            .map(|last| (0, last))
            .into_iter()
            .collect(),
    );
    let picked = args.list.as_ref().unwrap_or(&all).expand(&a)?;
    with_type!(a.matrix.element_type(), extract(a, &picked, args, job))
}

fn extract<T: Value>(a: Operand, picked: &[usize], args: &Args, job: &mut Job) -> Result<ExitCode> {
    let a = a.single::<T>()?;
    let (shape, output) = (
        Shape::new(a.shape().rows(), picked.len()),
        args.output.open()?,
    );
    let ell = arrays::to_ell(a, &job.device(DATA_MOVEMENT_SECONDS)?)?;
    let result = if arrays::stays_sparse::<T>(shape, &output) {
        arrays::from_ell(&ell.sparse_columns(picked)?)?
    } else {
        arrays::from_matrix(ell.columns(picked)?)?
    };
    job.deliver(output, result)
}
