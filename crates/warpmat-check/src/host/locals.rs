//! Finds the variable that made a stack frame too large.

use addr2line::Context;
use addr2line::gimli::{self, AttributeValue, DebuggingInformationEntry, UnitRef};

use super::symbols::Reader;

type Unit<'a, 'b> = UnitRef<'b, Reader<'a>>;
type Entry<'a, 'b> = DebuggingInformationEntry<'b, 'b, Reader<'a>>;

pub struct Local {
    pub name: String,
    pub size: u64,
    pub line: u32,
    /// An address in its function.
    pub address: u64,
}

/// The largest variable in the frame of the function at `address`.
pub fn largest(context: &Context<Reader>, address: u64) -> Option<Local> {
    let unit = context.find_dwarf_and_unit(address).skip_all_loads()?;
    let mut frames = context.find_frames(address).skip_all_loads().ok()?;
    let function = std::iter::from_fn(|| frames.next().ok()?)
        .last()?
        .dw_die_offset?;
    let mut entries = unit.entries_at_offset(function).ok()?;
    entries.next_dfs().ok()?;
    let (mut depth, mut locals) = (0, Vec::new());
    while let Ok(Some((step, entry))) = entries.next_dfs() {
        depth += step;
        if depth <= 0 {
            break;
        }
        locals.extend(local(unit, entry, address));
    }
    locals.into_iter().max_by_key(|local| local.size)
}

fn local<'a>(unit: Unit<'a, '_>, entry: &Entry<'a, '_>, address: u64) -> Option<Local> {
    let place = entry
        .attr_value(gimli::DW_AT_location)
        .ok()??
        .exprloc_value()?;
    let is_static = place.0.first() == Some(&gimli::DW_OP_addr.0);
    if entry.tag() != gimli::DW_TAG_variable || is_static {
        return None;
    }
    Some(Local {
        name: unit
            .attr_string(entry.attr_value(gimli::DW_AT_name).ok()??)
            .ok()?
            .to_string_lossy()
            .into(),
        size: size_of_type_of(unit, entry)?,
        line: number(entry, gimli::DW_AT_decl_line)? as u32,
        address,
    })
}

fn size_of_type_of<'a>(unit: Unit<'a, '_>, entry: &Entry<'a, '_>) -> Option<u64> {
    let AttributeValue::UnitRef(offset) = entry.attr_value(gimli::DW_AT_type).ok()?? else {
        return None;
    };
    let mut tree = unit.entries_tree(Some(offset)).ok()?;
    let node = tree.root().ok()?;
    if let Some(size) = number(node.entry(), gimli::DW_AT_byte_size) {
        return Some(size);
    }
    // A typedef or a qualifier has no children; an array has one for each dimension.
    let mut size = size_of_type_of(unit, node.entry())?;
    let mut dimensions = node.children();
    while let Some(dimension) = dimensions.next().ok()? {
        let last = number(dimension.entry(), gimli::DW_AT_upper_bound);
        size = size.checked_mul(
            last.map(|last| last.saturating_add(1))
                .or(number(dimension.entry(), gimli::DW_AT_count))?,
        )?;
    }
    Some(size)
}

fn number(entry: &Entry, name: gimli::DwAt) -> Option<u64> {
    entry.attr_value(name).ok()??.udata_value()
}
