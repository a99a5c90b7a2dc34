//! The push constants as the members of a C structure.

use lanelift::ScalarType;

use super::names::Scope;
use super::scalar_name;
use crate::data::layout::Layout;

/// A scalar or an array.
struct Leaf<'a> {
    name: String,
    offset: u64,
    layout: &'a Layout,
}

/// Nested structures are flattened. The limit on a type's depth bounds the recursion.
fn collect<'a>(leaf: Leaf<'a>, leaves: &mut Vec<Leaf<'a>>) {
    let Layout::Struct(members) = leaf.layout else { return leaves.push(leaf) };
    for member in members {
        let name = format!("{}_{}", leaf.name, member.name);
        collect(Leaf { name, offset: leaf.offset + member.offset, layout: &member.layout }, leaves);
    }
}

/// The bytes up to the end of the last scalar.
fn extent(layout: &Layout) -> u64 {
    match layout {
        Layout::Scalar(ty) => ty.bytes().into(),
        Layout::Array(array) => array.length.map_or(0, |length| (length - 1) * array.stride + extent(&array.element)),
        Layout::Struct(members) => {
            members.iter().map(|member| member.offset + extent(&member.layout)).max().unwrap_or(0)
        }
    }
}

/// A line for each member, with padding spelled out. An array is flat: of its scalars with their padding, or of bytes
/// if they differ. A block whose only member has no name goes by `block_name`.
pub fn members(block: &Layout, block_name: &str) -> Result<String, String> {
    let (mut leaves, mut scope) = (Vec::new(), Scope::default());
    collect(Leaf { name: String::new(), offset: 0, layout: block }, &mut leaves);
    leaves.sort_by_key(|leaf| leaf.offset);
    let (mut text, mut end) = (String::new(), 0);
    for Leaf { name, offset, layout } in leaves.iter().filter(|leaf| extent(leaf.layout) > 0) {
        let is_only_unnamed = leaves.len() == 1 && name.chars().all(|letter| letter == '_');
        let name = scope.claim(if is_only_unnamed { block_name } else { name }, &format!("at_{offset}"));
        let (ty, bytes) = (layout.element().unwrap_or(ScalarType::Uint(8)), extent(layout));
        if *offset < end || offset % u64::from(ty.bytes()) != 0 {
            return Err(format!("has `{name}` at byte {offset}, where it is misaligned or overlaps another member"));
        }
        if *offset > end {
            text += &format!("    uint8_t {}[{}];\n", scope.claim("", &format!("padding_{end}")), offset - end);
        }
        let count = bytes.div_ceil(ty.bytes().into());
        let length = if matches!(layout, Layout::Scalar(_)) { String::new() } else { format!("[{count}]") };
        text += &format!("    {} {name}{length};\n", scalar_name(ty));
        end = offset + count * u64::from(ty.bytes());
    }
    Ok(text)
}
