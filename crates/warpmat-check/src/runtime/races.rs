//! Races between streams, and between the device and the host.

use std::ops::Range;

use warpmat_sim::{Finding, Kind};

use super::order::{Footprint, Party, Work};
use super::{Answer, Runtime, error};
use crate::host::{Channel, Mark};
use crate::triage::Origin;

impl Runtime<'_> {
    /// Queues work that has in truth been done already, and returns its number in its stream.
    pub(super) fn issue(
        &mut self,
        stream: usize,
        title: String,
        footprint: Footprint,
    ) -> Answer<u64> {
        let work = Work {
            title,
            site: self.site.clone(),
            footprint,
        };
        let order = &self.streams.order;
        let race = order
            .unfinished_at(order.before_next(stream))
            .find_map(|other| {
                let (mine, theirs) = work.footprint.conflict(&other.footprint)?;
                let place = self.title_at(mine.access.range.start.max(theirs.access.range.start));
                let finding = error(Kind::Race, format!("two streams race on {place}"));
                let finding = with_party(
                    with_party(finding, &work, mine, ""),
                    other,
                    theirs,
                    ", in another stream",
                );
                Some(finding.help(
                    "put both in one stream, or order them with `cudaEventRecord` and \
                     `cudaStreamWaitEvent`",
                ))
            });
        self.report_all(Origin::Data, race.into_iter().collect());
        self.each_mark(&work.footprint, Channel::mark)?;
        Ok(self.streams.order.push(stream, work))
    }

    /// Judges a host access to memory that is marked as in use by the device.
    pub(super) fn check_host_access(&mut self, range: Range<u64>, writing: bool) -> Answer {
        let address = range.start;
        let footprint = if writing {
            Footprint::of_copy(vec![range], Vec::new())
        } else {
            Footprint::of_copy(Vec::new(), vec![range])
        };
        let race = self.streams.order.pending().find_map(|work| {
            let (_, theirs) = footprint.conflict(&work.footprint)?;
            let message = format!(
                "the host races with the device on {}",
                self.title_at(address)
            );
            let finding = self.error_here(
                Kind::Race,
                message,
                if writing {
                    "written by the host"
                } else {
                    "read by the host"
                },
            );
            Some(with_party(
                finding,
                work,
                theirs,
                ", which may still be running",
            ))
        });
        let Some(race) = race else { return Ok(()) };
        let help = "launches and asynchronous copies return at once: call \
            `cudaDeviceSynchronize()` or `cudaStreamSynchronize` first";
        self.report(Origin::Data, race.help(help));
        self.stop_watching_mirror(address)
    }

    pub(super) fn stop_watching_mirror(&mut self, address: u64) -> Answer {
        if let Some(mirror) = self.mirrors.containing(address) {
            self.host.unmark(&mirror, Mark::DeviceReads)?;
            self.host.unmark(&mirror, Mark::DeviceWrites)?;
        }
        Ok(())
    }

    fn title_at(&self, address: u64) -> String {
        match self.block_near(address) {
            Some(block) => format!(
                "{}, at byte {}",
                block.title,
                address.saturating_sub(block.object.address())
            ),
            None => "registered host memory".into(),
        }
    }

    /// Marks or unmarks the part of a footprint that the host can reach.
    pub(super) fn each_mark(&mut self, footprint: &Footprint, apply: Marker) -> Answer {
        marks_of(footprint)
            .filter(|(range, _)| self.mirrors.containing(range.start).is_some())
            .try_for_each(|(range, mark)| Ok(apply(&mut self.host, range, mark)?))
    }

    fn each_pending_mark(&mut self, apply: Marker) -> Answer {
        let marks = self
            .streams
            .order
            .pending()
            .flat_map(|work| marks_of(&work.footprint));
        marks
            .filter(|(range, _)| self.mirrors.containing(range.start).is_some())
            .try_for_each(|(range, mark)| Ok(apply(&mut self.host, range, mark)?))
    }

    pub(super) fn mark_pending(&mut self) -> Answer {
        self.each_pending_mark(Channel::mark)
    }

    /// A host function runs in its stream's order, so the marks, which are the host's view, are lifted.
    pub(super) fn enter_callback(&mut self, stream: u64) -> Answer {
        self.stream(stream)?;
        self.each_pending_mark(Channel::unmark)
    }
}

type Marker = fn(&mut Channel, &Range<u64>, Mark) -> std::io::Result<()>;

fn marks_of(footprint: &Footprint) -> impl Iterator<Item = (&Range<u64>, Mark)> {
    let reads = footprint.read().map(|range| (range, Mark::DeviceReads));
    reads.chain(footprint.written().map(|range| (range, Mark::DeviceWrites)))
}

fn with_party(finding: Finding, work: &Work, party: Party, remark: &str) -> Finding {
    let verb = if party.writes { "written" } else { "read" };
    let finding = work
        .site
        .label(finding, format!("{verb} by {}{remark}", work.title));
    match &party.access.location {
        Some(line) => finding.at(line.clone(), format!("{verb} here")),
        None => finding,
    }
}
