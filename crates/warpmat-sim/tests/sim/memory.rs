//! Allocations, and the host's copies.

use libtest_mimic::Trial;
use warpmat_sim::{Allocation, Error, Machine, Severity, Span, limits};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        copies_agree_with_plain_slices,
        bad_spans_change_nothing,
        pointers_lead_back_to_their_objects,
        unwritten_results_are_a_warning,
    ]
}

fn copies_agree_with_plain_slices() {
    const SIZE: usize = 6000;
    let mut machine = Machine::new();
    let start = machine.alloc(Allocation::new(SIZE as u64)).unwrap();
    let mut model = vec![None::<u8>; SIZE];
    let mut random = crate::mutation::Random::new(1);
    for _ in 0..3000 {
        let (width, height) = (random.below(1300), random.below(4));
        let mut span = || {
            let (offset, pitch) = (
                random.below(3) * 256 + random.below(2) * random.below(999),
                width + random.below(2) * 77,
            );
            let bytes: Vec<_> = (0..width * height)
                .map(|at| offset + at / width * pitch + at % width)
                .collect();
            (
                Span::rows(
                    start + offset as u64,
                    width as u64,
                    height as u64,
                    pitch as u64,
                ),
                bytes,
            )
        };
        let ((to, written), (from, read)) = (span(), span());
        let noise: Vec<u8> = written.iter().map(|_| random.below(256) as u8).collect();
        let (result, new): (_, Vec<_>) = match random.below(4) {
            0 => (
                machine.write(to, &noise),
                noise.into_iter().map(Some).collect(),
            ),
            1 => (machine.fill(to, 7), vec![Some(7); written.len()]),
            2 => (machine.forget(to), vec![None; written.len()]),
            _ => (
                machine.copy(to, from),
                read.iter().map(|&at| model[at]).collect(),
            ),
        };
        result.unwrap();
        written
            .into_iter()
            .zip(new)
            .for_each(|(at, byte)| model[at] = byte);
        let mut bytes = vec![0; read.len()];
        let runs = machine.peek(from, &mut bytes).unwrap();
        let mut seen: Vec<_> = bytes.into_iter().map(Some).collect();
        runs.iter().for_each(|run| seen[run.range()].fill(None));
        assert_eq!(seen, read.iter().map(|&at| model[at]).collect::<Vec<_>>());
    }
}

fn bad_spans_change_nothing() {
    let mut machine = Machine::new();
    let start = machine.alloc(Allocation::new(100).zeroed()).unwrap();
    for span in [
        Span::bytes(start, 101),
        Span::bytes(start - 1, 2),
        Span::bytes(0, 1),
        Span::bytes(start + 1, u64::MAX),
        Span::rows(start, 10, 3, 46),
        Span::rows(start, 1, u64::MAX, u64::MAX),
    ] {
        assert!(
            matches!(machine.fill(span, 1), Err(Error::BadAddress { .. })),
            "{span:?}"
        );
    }
    assert!(matches!(
        machine.fill(Span::rows(start, 10, 2, 9), 1),
        Err(Error::Arguments(_))
    ));
    assert!(matches!(
        machine.write(Span::bytes(start, 4), &[1; 5]),
        Err(Error::Arguments(_))
    ));
    let mut bytes = [1; 100];
    machine.read(Span::bytes(start, 100), &mut bytes).unwrap();
    assert_eq!(bytes, [0; 100]);
    assert!(matches!(
        machine.alloc(Allocation::new(limits::MEMORY)),
        Err(Error::OutOfMemory { .. })
    ));
    assert!(
        machine.free(start + 1).is_err()
            && machine.free(start).is_ok()
            && machine.free(start).is_err()
    );
    assert_eq!(machine.memory_in_use(), 0);
}

fn pointers_lead_back_to_their_objects() {
    let mut machine = Machine::new();
    let starts: Vec<u64> = (0..20_000)
        .map(|size| machine.alloc(Allocation::new(size)).unwrap())
        .collect();
    for &start in &starts {
        for address in [start - (1 << 28), start, start + (1 << 28)] {
            assert_eq!(machine.object_near(address).unwrap().address(), start);
        }
    }
    assert!(machine.objects().map(|object| object.address()).eq(starts));
    let registered = machine
        .alloc(Allocation::new(1000).at(0x7000_0000_0123))
        .unwrap();
    assert!(
        machine
            .alloc(Allocation::new(8).at(registered + 999))
            .is_err()
    );
    machine.fill(Span::bytes(registered, 1000), 1).unwrap();
    assert_eq!(machine.object_near(registered + (1 << 20)), None);
}

fn unwritten_results_are_a_warning() {
    let mut machine = Machine::new();
    let start = machine.alloc(Allocation::new(64).named("sums")).unwrap();
    machine.fill(Span::bytes(start, 60), 0).unwrap();
    machine.read(Span::bytes(start, 60), &mut [0; 60]).unwrap();
    assert_eq!(machine.take_findings(), []);
    machine.read(Span::bytes(start, 64), &mut [0; 64]).unwrap();
    let [finding] = &machine.take_findings()[..] else {
        panic!("one finding")
    };
    assert_eq!(finding.severity(), Severity::Warning);
    assert!(
        finding
            .message()
            .ends_with("4 bytes of `sums`, the first at byte 60")
    );
}
