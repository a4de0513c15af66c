//! The machine's own calls, with PTX written by hand.

use libtest_mimic::Trial;
use warpmat_sim::{Allocation, Error, Kind, Launch, Machine, Severity, Span, Status, limits};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        copies_agree_with_plain_slices,
        bad_spans_change_nothing,
        pointers_lead_back_to_their_objects,
        unwritten_results_are_a_warning,
        a_taint_outlives_launches_and_copies,
        launches_past_the_limits_are_rejected,
        wrong_arguments_are_errors,
        the_budget_can_be_raised,
        a_deadline_ends_a_huge_grid,
        counts_add_up_over_launches,
        the_footprint_is_exact,
        shadow_memory_stays_small,
        units_are_linked,
        syntax_errors_name_their_line,
    ]
}

/// Each thread adds 1 to an element of `from`, and stores it to `to`.
fn increment(bits: u32) -> String {
    format!(
        ".entry increment(.param .u64 to, .param .u64 from) {{
            .reg .b32 %r<4>; .reg .b64 %to, %from;
            mad.lo.u32 %r0, %ctaid.x, %ntid.x, %tid.x;
            ld.param.u64 %to, [to];     mad.wide.u32 %to, %r0, {bytes}, %to;
            ld.param.u64 %from, [from]; mad.wide.u32 %from, %r0, {bytes}, %from;
            ld.global.u{bits} %r1, [%from];
            add.u32 %r1, %r1, 1;
            st.global.u{bits} [%to], %r1;
        }}",
        bytes = bits / 8
    )
}

fn line(blocks: u32, threads: u32, pointers: &[u64]) -> Launch {
    let launch = Launch::new([blocks, 1, 1], [threads, 1, 1]);
    pointers.iter().fold(launch, |launch, pointer| {
        launch.argument(&pointer.to_le_bytes())
    })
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

fn a_taint_outlives_launches_and_copies() {
    let mut machine = Machine::new();
    let modules = [(); 2].map(|()| machine.load(&increment(32)).unwrap());
    let [a, b, c, d] =
        ["a", "b", "c", "d"].map(|name| machine.alloc(Allocation::new(128).named(name)).unwrap());
    machine.fill(Span::bytes(a, 124), 0).unwrap();
    machine
        .launch(&modules[0], "increment", &line(1, 32, &[b, a]))
        .unwrap();
    machine
        .copy(Span::bytes(c, 128), Span::bytes(b, 128))
        .unwrap();
    machine
        .launch(&modules[1], "increment", &line(1, 32, &[d, c]))
        .unwrap();
    assert_eq!(machine.take_findings(), []);
    let [run] = &machine.peek(Span::bytes(d, 128), &mut [0; 128]).unwrap()[..] else {
        panic!("one run")
    };
    assert!(run.range() == (124..128) && run.is_computed());
    let finding = run.finding().unwrap();
    assert_eq!(
        finding.message(),
        "use of uninitialized global array `a`, element 31"
    );
    assert_eq!(
        (finding.labels()[0].location().line(), finding.address()),
        (6, Some(a + 124))
    );
}

fn launches_past_the_limits_are_rejected() {
    let mut machine = Machine::new();
    let ptx = ".entry any() { .shared .b8 s[1024]; st.shared.u8 [s], 0; } .entry bounded() .maxntid 64, 1, 1 {}";
    let module = machine.load(ptx).unwrap();
    let one = || line(1, 1, &[]);
    for (kernel, launch, words) in [
        ("any", line(0, 1, &[]), "is empty"),
        ("any", line(256, 4000, &[]), "look swapped"),
        (
            "any",
            Launch::new([1; 3], [1, 1, 65]),
            "exceeds (1024, 1024, 64)",
        ),
        (
            "any",
            Launch::new([1, 65536, 1], [1; 3]),
            "exceeds (2147483647",
        ),
        (
            "any",
            Launch::new([1; 3], [u32::MAX; 3]),
            "the limit is 1024",
        ),
        (
            "any",
            one().shared_bytes(limits::MAX_SHARED_BYTES - 1023),
            "232449 bytes",
        ),
        (
            "any",
            one().shared_bytes(101).shared_limit(100),
            "its limit is 100",
        ),
        ("bounded", line(100, 65, &[]), "allow 64"),
    ] {
        assert_eq!(
            machine.launch(&module, kernel, &launch).unwrap().status(),
            Status::Rejected
        );
        let finding = machine.take_findings().remove(0);
        assert!(
            finding.kind() == Kind::BadLaunch && finding.to_string().contains(words),
            "{finding}"
        );
    }
    let largest = one().shared_bytes(limits::MAX_SHARED_BYTES - 1024);
    assert_eq!(
        machine.launch(&module, "any", &largest).unwrap().status(),
        Status::Finished
    );
}

fn wrong_arguments_are_errors() {
    let mut machine = Machine::new();
    let module = machine.load(&increment(32)).unwrap();
    for launch in [
        line(1, 1, &[0]),
        line(1, 1, &[0]).argument(&[0; 4]),
        line(1, 1, &[]).packed_arguments(&[0; 15]),
    ] {
        assert!(matches!(
            machine.launch(&module, "increment", &launch),
            Err(Error::Arguments(_))
        ));
    }
    let launch = line(1, 1, &[0, 0]);
    assert!(matches!(
        machine.launch(&module, "other", &launch),
        Err(Error::NoSuchKernel(_))
    ));
    assert!(matches!(
        Machine::new().launch(&module, "increment", &launch),
        Err(Error::Arguments(_))
    ));
}

const COUNT: &str = ".entry count() {
    .reg .b32 %n; .reg .pred %p;
    mov.u32 %n, 0;
    again: add.u32 %n, %n, 1; setp.lt.u32 %p, %n, 1000; @%p bra again;
}";

fn the_budget_can_be_raised() {
    let mut machine = Machine::new();
    let module = machine.load(COUNT).unwrap();
    for (budget, status) in [(2900, Status::Hung), (3100, Status::Finished)] {
        machine.set_step_budget(budget);
        assert_eq!(
            machine
                .launch(&module, "count", &line(8, 32, &[]))
                .unwrap()
                .status(),
            status
        );
    }
}

fn a_deadline_ends_a_huge_grid() {
    let mut machine = Machine::new();
    let module = machine.load(COUNT).unwrap();
    machine.set_deadline(Some(
        std::time::Instant::now() + std::time::Duration::from_millis(50),
    ));
    let outcome = machine
        .launch(&module, "count", &Launch::new(limits::MAX_GRID, [32, 1, 1]))
        .unwrap();
    assert_eq!(
        (outcome.status(), machine.take_findings()[0].kind()),
        (Status::Hung, Kind::Hang)
    );
}

fn counts_add_up_over_launches() {
    let mut machine = Machine::new();
    let module = machine.load(&increment(32)).unwrap();
    let [to, from] = [400, 4096].map(|size| machine.alloc(Allocation::new(size).zeroed()).unwrap());
    for _ in 0..3 {
        machine
            .launch(&module, "increment", &line(32, 32, &[to, from]))
            .unwrap();
    }
    let [finding] = &machine.take_findings()[..] else {
        panic!("one finding")
    };
    assert_eq!(
        (finding.count(), finding.address()),
        (3 * 924, Some(to + 400))
    );
}

fn the_footprint_is_exact() {
    let mut machine = Machine::new();
    let module = machine.load(&increment(8)).unwrap();
    let start = machine.alloc(Allocation::new(4096).zeroed()).unwrap();
    let launch = line(7, 143, &[start + 2001, start + 3]).footprint(true);
    let outcome = machine.launch(&module, "increment", &launch).unwrap();
    let touches: Vec<_> = outcome
        .footprint()
        .iter()
        .map(|touch| (touch.range(), touch.is_write()))
        .collect();
    assert_eq!(
        touches,
        [
            (start + 3..start + 1004, false),
            (start + 2001..start + 3002, true)
        ]
    );
}

fn shadow_memory_stays_small() {
    for bytes in [1, 2, 4] {
        let mut machine = Machine::new();
        let module = machine.load(&increment(8 * bytes)).unwrap();
        let start = machine.alloc(Allocation::new(1 << 24).zeroed()).unwrap();
        let outcome = machine
            .launch(&module, "increment", &line(256, 256, &[start, start]))
            .unwrap();
        let touched = 256 * 256 * u64::from(bytes);
        assert!(
            (touched..16 * touched).contains(&outcome.shadow_bytes()),
            "{} for {touched}",
            outcome.shadow_bytes()
        );
    }
}

fn units_are_linked() {
    let caller = ".extern .func bump(); .extern .global .u32 total; .global .u32 own = 30;
        .visible .entry run() { .reg .b32 %r; call bump; ld.global.u32 %r, [own]; red.global.add.u32 [total], %r; }";
    let callee = ".visible .global .u32 total = 100; .global .u32 own = 4;
        .visible .func bump() { .reg .b32 %r; ld.global.u32 %r, [own]; red.global.add.u32 [total], %r; }";
    let mut machine = Machine::new();
    let module = machine.load_linked(&[caller, callee]).unwrap();
    machine.launch(&module, "run", &line(1, 1, &[])).unwrap();
    let mut total = [0; 4];
    machine
        .read(
            Span::bytes(module.variable("total").unwrap().address(), 4),
            &mut total,
        )
        .unwrap();
    assert_eq!(u32::from_le_bytes(total), 134);
    let alone = machine.load(caller).unwrap();
    assert_eq!(
        machine
            .launch(&alone, "run", &line(1, 1, &[]))
            .unwrap()
            .status(),
        Status::Unsupported
    );
    assert_eq!(
        machine.take_findings()[0].message(),
        "the simulator does not support `call bump`"
    );
}

fn syntax_errors_name_their_line() {
    for (ptx, expected) in [
        (
            "\n.entry k() {\n bra nowhere;\n}",
            "line 3 of the PTX: there is no label `nowhere`",
        ),
        (
            ".entry k() {\n mov.u32 %a %b;",
            "line 2 of the PTX: expected `,` or `;`, found `%b`",
        ),
        (
            "/*\n*/ int main() {}",
            "line 2 of the PTX: expected a directive, found `int`",
        ),
        (
            ".global .u32 a[1] = {1, 2};",
            "line 1 of the PTX: more initial values than elements",
        ),
    ] {
        assert_eq!(Machine::new().load(ptx).unwrap_err().to_string(), expected);
    }
}
