//! Builds the [`Graph`] of some blocks as they run.

mod memory;

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::memory::parts;
use super::graph::{Cells, Graph, Label, NOTHING, Node, Value};
use crate::alu::{Form, Math};
use crate::exec::{Action, Block, Context, Flow, Frame, Home, Meeting, Observer, Place, Transfer};
use crate::lanes::{self, each, first, low_bits};
use crate::program::matrix::MatrixOp;
use crate::program::{Callee, Compute, Instruction, Op, Source};

/// The blocks to follow, if not all.
pub(crate) type Traced = Option<Arc<BTreeSet<u64>>>;

#[derive(Clone, Default)]
struct WarpLabels {
    rows: Vec<Label>,
    tested: Label,
    /// What its lanes have brought to a warp operation, and the lanes that they named.
    offered: [Label; 2],
}

#[derive(Default)]
struct BlockLabels {
    number: u64,
    is_traced: bool,
    warps: Vec<WarpLabels>,
    shared: Cells,
    /// The threads that wait for the result of `bar.red`: warp, row, lanes and predicate.
    voters: Vec<(usize, usize, u32, Label)>,
}

pub(crate) struct Tracer {
    pub(super) graph: Graph,
    traced: Traced,
    block: BlockLabels,
    paused: FxHashMap<u64, BlockLabels>,
    /// The instruction under way, and the label of its address, which a load may overwrite.
    pc: u32,
    address: Label,
    /// The words that `cp.async` has read and is about to write.
    copied: [Label; 4],
    /// The lanes for which a texture has read a texel already.
    fetched: u32,
}

impl Tracer {
    pub fn new(traced: Traced) -> Self {
        Self {
            graph: Graph::new(),
            traced,
            block: BlockLabels::default(),
            paused: FxHashMap::default(),
            pc: 0,
            address: NOTHING,
            copied: [NOTHING; 4],
            fetched: 0,
        }
    }

    fn warp(&mut self, at: &Place) -> &mut WarpLabels {
        &mut self.block.warps[at.warp.number as usize]
    }

    fn row(&self, at: &Place, row: usize) -> Label {
        let rows = &self.block.warps[at.warp.number as usize].rows;
        rows.get(row).copied().unwrap_or(NOTHING)
    }

    fn label(&self, at: &Place, source: Source) -> Label {
        (source.as_row()).map_or(NOTHING, |row| self.row(at, at.frame.base + row))
    }

    fn blend(&mut self, at: &Place, lanes: u32, label: Label, old: Label) -> Label {
        if lanes == at.warp.live {
            label
        } else {
            self.graph.blend(lanes, label, old)
        }
    }

    fn set_row(&mut self, at: &Place, row: usize, lanes: u32, label: Label) {
        let label = self.blend(at, lanes, label, self.row(at, row));
        self.warp(at).put(row, label);
    }

    fn set(&mut self, at: &Place, row: u32, label: Label) {
        self.set_row(at, at.frame.base + row as usize, at.lanes, label);
    }

    /// `later` are the instructions that have been done since.
    fn compute(&mut self, at: &Place, pc: u32, compute: &Compute, later: &[Instruction]) -> Label {
        let from = compute.from.map(|source| self.label(at, source));
        if from == [NOTHING; 4] || compute.operation.form == Form::Copy {
            return from[0];
        }
        let predicate = compute.from[2];
        let is_intact = || {
            let rows = later.iter().flat_map(|later| later.op.results());
            !rows
                .chain([&compute.to])
                .any(|&row| Source::row(row) == predicate)
        };
        if compute.operation.math != Math::Select || !is_intact() {
            return self.graph.add(Node::Compute { pc, from });
        }
        let holds = lanes::matching(at.values(predicate), |value| value & 1 != 0);
        match self.graph.blend(holds, from[0], from[1]) {
            value if from[2] == NOTHING => value,
            value => self.graph.add(Node::Chosen { value, by: from[2] }),
        }
    }

    fn matrix(&mut self, at: &Place, matrix: &MatrixOp) {
        let labels = Vec::from_iter(matrix.from.iter().map(|&source| self.label(at, source)));
        let is_made = !matrix.to.is_empty() && labels.iter().any(|&label| label != NOTHING);
        let from = is_made.then(|| {
            self.graph
                .list(low_bits(labels.len() as u32) as u32, |index| labels[index])
        });
        for (result, &row) in (0..).zip(&matrix.to) {
            let node = from.map(|from| Node::Matrix {
                pc: at.pc,
                result,
                from,
            });
            let label = node.map_or(NOTHING, |node| self.graph.add(node));
            self.set(at, row, label);
        }
    }
}

impl WarpLabels {
    fn put(&mut self, row: usize, label: Label) {
        if row >= self.rows.len() {
            self.rows.resize(row + 1, NOTHING);
        }
        self.rows[row] = label;
    }
}

impl Observer for Tracer {
    fn resume(&mut self, launch: &Context, block: &Block) {
        let earlier = std::mem::take(&mut self.block);
        if earlier.is_traced {
            self.paused.insert(earlier.number, earlier);
        }
        self.block = (self.paused.remove(&block.number)).unwrap_or_else(|| BlockLabels {
            number: block.number,
            is_traced: self
                .traced
                .as_ref()
                .is_none_or(|some| some.contains(&block.number)),
            warps: vec![WarpLabels::default(); launch.warps_per_block()],
            ..BlockLabels::default()
        });
    }

    fn finish(&mut self, _: &Block) {
        self.block = BlockLabels::default();
    }

    fn computed(&mut self, at: &Place, code: &[Instruction]) {
        if !self.block.is_traced {
            return;
        }
        for (index, instruction) in code.iter().enumerate() {
            if let Op::Compute(compute) = &instruction.op {
                let label = self.compute(at, at.pc + index as u32, compute, &code[index + 1..]);
                self.set(at, compute.to, label);
            }
        }
    }

    fn branch(&mut self, at: &Place, _: u32) {
        let Some(guard) = at.instruction().guard.filter(|_| self.block.is_traced) else {
            return;
        };
        let (predicate, before) = (self.label(at, guard.predicate), self.warp(at).tested);
        if predicate != NOTHING {
            let both = self.graph.join(predicate, before);
            self.warp(at).tested = self.blend(at, at.lanes, both, before);
        }
    }

    fn step(&mut self, at: &Place) {
        if !self.block.is_traced {
            return;
        }
        let op = &at.instruction().op;
        (self.pc, self.address) = (at.pc, NOTHING);
        let mut result = NOTHING;
        match op {
            Op::Load(access, _) | Op::Store(access, _) => {
                self.address = self.label(at, access.base);
            }
            Op::Atomic(atomic) => return self.address = self.label(at, atomic.access.base),
            Op::CopyAsync(copy) => {
                (self.address, self.copied) = (self.label(at, copy.from.base), [NOTHING; 4]);
            }
            Op::Collective(collective) => {
                for side in 0..2 {
                    let (own, others) = (collective.operands[side], self.warp(at).offered[side]);
                    let all = self.blend(at, at.lanes, self.label(at, own), others);
                    self.warp(at).offered[side] = all;
                }
                return;
            }
            Op::Barrier(barrier) => {
                if let Some((_, predicate, row)) = barrier.reduction {
                    let (row, vote) = (at.frame.base + row as usize, self.label(at, predicate));
                    (self.block.voters).push((at.warp.number as usize, row, at.lanes, vote));
                }
            }
            Op::Return => {
                if let Some((caller, pc)) = &at.frame.caller {
                    let results = at.launch.program.instructions[*pc as usize].op.results();
                    for (from, &to) in (at.frame.base..).zip(results) {
                        self.set_row(at, caller.base + to as usize, at.lanes, self.row(at, from));
                    }
                }
            }
            Op::Matrix(matrix) if at.lanes == u32::MAX => return self.matrix(at, matrix),
            Op::Texture(texture) => {
                for &source in texture
                    .coordinates
                    .iter()
                    .chain(&texture.layer)
                    .chain(&texture.offsets)
                {
                    self.address = self.graph.join(self.address, self.label(at, source));
                }
                self.fetched = 0;
            }
            Op::Call(call) if !matches!(call.callee, Callee::Builtin(_)) => return,
            Op::Call(_)
            | Op::Special { .. }
            | Op::LocalAddress { .. }
            | Op::IsInSpace { .. }
            | Op::Argument { .. } => {}
            _ if op.results().is_empty() => {}
            _ => result = self.graph.add(Node::Opaque(at.site())),
        }
        // A load that is at fault gives zero.
        for &row in op.results() {
            self.set(at, row, result);
        }
    }

    fn call(&mut self, at: &Place, callee: &Frame) -> Flow {
        if let (Op::Call(call), true) = (&at.instruction().op, self.block.is_traced) {
            let function = &at.launch.program.functions[callee.function as usize];
            let parameters = callee.base + function.result_rows as usize..;
            for (to, &from) in parameters.zip(&call.arguments) {
                self.set_row(at, to, at.lanes, self.label(at, from));
            }
        }
        Ok(())
    }

    fn exchange(&mut self, at: &Place, sources: &dyn Fn(usize) -> u32) {
        let (Op::Collective(collective), true) = (&at.instruction().op, self.block.is_traced)
        else {
            return;
        };
        let [from, chooser] = self.warp(at).offered;
        let mut values = std::array::from_fn(|lane| Value::new(NOTHING, lane));
        let mut known = (0, NOTHING);
        for lane in each(if from == NOTHING { 0 } else { at.lanes }) {
            values[lane] = match sources(lane) {
                lanes if lanes.is_power_of_two() => Value::new(from, first(lanes)),
                lanes => {
                    if known.0 != lanes {
                        known = (lanes, self.graph.add(Node::Across { from, lanes }));
                    }
                    Value::new(known.1, lane)
                }
            };
        }
        let label = self.graph.gather(at.lanes, &values, chooser);
        self.set(at, collective.to[1], NOTHING);
        self.set(at, collective.to[0], label);
    }

    fn barrier(&mut self, _: &Context, _: &Block, meeting: &Meeting) {
        let voters = (self.block.voters).extract_if(.., |voter| meeting.waiting.contains(&voter.0));
        let (voters, mut all) = (Vec::from_iter(voters), NOTHING);
        for &(.., lanes, from) in voters.iter().filter(|voter| voter.3 != NOTHING) {
            let warp = self.graph.add(Node::Across { from, lanes });
            all = self.graph.join(all, warp);
        }
        for (warp, row, lanes, _) in voters {
            let warp = &mut self.block.warps[warp];
            warp.put(row, self.graph.blend(lanes, all, warp.rows[row]));
        }
    }

    fn access(&mut self, at: &Place, transfer: &Transfer) {
        let Transfer { access, lanes, .. } = *transfer;
        let elements = parts(access.bytes, access.ty.bytes());
        if !self.block.is_traced {
            if transfer.action.writes() && matches!(transfer.target.home, Home::Global(_)) {
                let label = self.graph.add(Node::Untraced(self.block.number as u32));
                elements.for_each(|part| self.write(at, transfer, lanes, part, label));
            }
            return;
        }
        let row = |row: u32| at.frame.base + row as usize;
        match (&at.instruction().op, transfer.action) {
            (Op::Load(_, rows), _) => {
                for ((offset, bytes), &to) in elements.zip(rows) {
                    let label = self.load(at, transfer, offset, bytes);
                    self.set_row(at, row(to), lanes, label);
                }
            }
            (Op::Store(_, values), _) => {
                for (part, &value) in elements.zip(values) {
                    self.store(at, transfer, part, self.label(at, value));
                }
            }
            (Op::Atomic(atomic), Action::Update(combine, _)) => {
                let label = self.update(at, transfer, combine, atomic.operands);
                self.set_row(at, row(atomic.to), lanes, label);
            }
            (Op::Texture(texture), Action::Read) => self.fetch(at, transfer, texture),
            (Op::Texture(texture), _) => {
                for (part, &value) in elements.zip(&texture.operands) {
                    self.store(at, transfer, part, self.label(at, value));
                }
            }
            // Its bytes are written a second time when they land.
            (Op::CopyAsync(_), _) if at.pc != self.pc => {}
            (Op::CopyAsync(copy), _) => self.copy(at, transfer, &copy.to),
            (_, Action::Read) => {}
            _ => {
                let label = self.graph.add(Node::Opaque(at.site()));
                elements.for_each(|part| self.store(at, transfer, part, label));
            }
        }
    }
}
