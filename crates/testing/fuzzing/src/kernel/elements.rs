//! Makes a kernel's accesses choose their buffers, as those to an array of buffers or through an address do.

use lanelift_ir::types::I32;
use lanelift_ir::*;

use super::{BUFFERS, INPUT, OUTPUT, PUSH, TWIN};
use crate::choices::Choices;

/// Each access names its own buffer or one that does not exist, so no new race arises. Where each invocation owns
/// the same words of the output and its twin, one `may_swap` those.
pub fn choose_buffers(func: &mut Function, choices: &Choices, may_swap: bool) {
    let kernel = func.kernel.as_mut().expect("it is a kernel");
    let mut declare = |index, among| {
        let region = kernel.regions.push(RegionData::Buffer { index });
        kernel.choices[region] = Some(Choice { among, selector: Selector::Operand });
        region
    };
    // The size of the input stands for the number of ranges, so no range past the last buffer may be named.
    let (array, ranges) = (declare(0, Among::Array(BUFFERS as u32)), declare(INPUT, Among::Ranges));
    let singles: [Region; BUFFERS] = std::array::from_fn(|index| declare(index as u32, Among::Array(1)));
    let rarity = choices.pick(&[1, 2, 4]);
    for block in func.layout.clone() {
        for inst in std::mem::take(&mut func[block].insts) {
            let own = func[inst].imm.region_access().map(|access| access.region.as_u32());
            if let Some(own) = own.filter(|&own| own < BUFFERS as u32 && choices.one_in(rarity)) {
                let b = Builder::new(func, block);
                let swapped = match own {
                    OUTPUT if may_swap => TWIN,
                    TWIN if may_swap => OUTPUT,
                    _ => own,
                };
                let (region, element) = match choices.below(6) {
                    0 => (singles[own as usize], push_word(&b, choices)),
                    1 | 2 if own != INPUT => (ranges, either(&b, choices, own, choices.pick(&[0, swapped]))),
                    _ => (array, either(&b, choices, own, choices.pick(&[swapped, swapped, BUFFERS as u32, !0]))),
                };
                func[inst].add_element(element);
                match &mut func[inst].imm {
                    Imm::Access(access) | Imm::Update(Update { access, .. }) => access.region = region,
                    _ => unreachable!("it is an access"),
                }
            }
            func[block].insts.push(inst);
        }
    }
}

fn push_word(b: &Builder, choices: &Choices) -> Value {
    let at = Access { region: Region::from_u32(PUSH), offset: 4 * choices.pick(&[0, 1, 8, 9]) };
    b.region_load(I32, at, b.bits(I32, 0))
}

/// `usual` or `other`, by a test that is constant, uniform, or different in some lanes.
fn either(b: &Builder, choices: &Choices, usual: u32, other: u32) -> Value {
    let number = match choices.below(6) {
        0 => return b.bits(I32, choices.pick(&[usual, usual, other]).into()),
        1 => push_word(b, choices),
        2 => b.builtin(choices.pick(&[Builtin::GroupX, Builtin::GlobalY])),
        _ => b.builtin(choices.pick(&[Builtin::GlobalX, Builtin::LocalIndex])),
    };
    let is_other = b.icmp(IntCC::Eq, b.band(number, choices.pick(&[1u32, 3, 33, 63])), 1);
    b.select(is_other, b.bits(I32, other.into()), b.bits(I32, usual.into()))
}
