//! Fills one packet after another with the most urgent instructions that are ready.

use alloc::vec;
use alloc::vec::Vec;
use core::cmp::Reverse;

use lanelift_hexagon_isa::Class;
use smallvec::SmallVec;

use super::graph::{Graph, Sharing};
use super::pressure::Pressure;
use super::resources;
use crate::inst::Inst;
use crate::variants;

type Insts = SmallVec<[Inst; 4]>;

const WAITING: u32 = u32::MAX;

/// A packet in the making.
#[derive(Clone, Default)]
struct Draft {
    /// Its nodes, in program order.
    members: SmallVec<[usize; 4]>,
    /// Their instructions, in the forms that sharing it needs.
    insts: Insts,
    /// The same in slot order.
    arranged: Insts,
}

/// Calls `emit` with the nodes of each packet in program order, and its instructions in slot order.
pub fn schedule(
    graph: &mut Graph,
    mut pressure: Option<&mut Pressure>,
    is_far: bool,
    mut emit: impl FnMut(&Graph, &[usize], Insts),
) {
    let count = graph.nodes.len();
    let (heights, successors, starts) = heights_and_successors(graph);
    let mut blockers: Vec<usize> = graph.nodes.iter().map(|node| node.edges.len()).collect();
    let mut cycles = vec![WAITING; count];
    let urgency = |node: usize| (Reverse(heights[node]), node);
    let mut ready: Vec<usize> = (0..count).filter(|&node| blockers[node] == 0).collect();
    ready.sort_unstable_by_key(|&node| urgency(node));

    let mut cycle = 0;
    while !ready.is_empty() {
        let mut draft = Draft::default();
        let mut full = 0u32;
        loop {
            let is_wanted_soon = |node: usize| {
                let users = &successors[starts[node]..starts[node + 1]];
                users.is_empty() || users.iter().any(|&user| blockers[user] <= 2)
            };
            let fits_in_registers = |node: usize| {
                pressure
                    .as_ref()
                    .is_none_or(|pressure| pressure.allows(&graph.nodes[node].inst, || is_wanted_soon(node)))
            };
            // If every choice needs more registers than there are, the program's own order is the best guess.
            let is_stuck = draft.members.is_empty() && !ready.iter().any(|&node| fits_in_registers(node));
            let forced = if is_stuck { ready.iter().copied().min() } else { None };
            let mut candidates = ready.iter().enumerate().filter(|&(_, &node)| {
                let is_due = |edge: &super::graph::Edge| match cycles[edge.from] {
                    from if from == cycle => edge.sharing != Sharing::Never,
                    from => from + u32::from(edge.latency) <= cycle,
                };
                graph.edges_into(node).iter().all(is_due) && (forced == Some(node) || fits_in_registers(node))
            });
            let chosen = candidates.find_map(|(at, &node)| {
                let inst = &graph.nodes[node].inst;
                let class = 1 << inst.op.class_on(inst.version) as u32;
                let is_plain =
                    !inst.is_extended() && graph.edges_into(node).iter().all(|edge| cycles[edge.from] != cycle);
                let larger = if is_plain && full & class != 0 { None } else { with_node(&draft, graph, node, is_far) };
                // If one plain instruction of a class does not fit, no other will, so they are not tried.
                full |= if is_plain && larger.is_none() && inst.op.class != Class::Control { class } else { 0 };
                Some((at, node, larger?))
            });
            let Some((at, node, larger)) = chosen else { break };
            (draft, cycles[node]) = (larger, cycle);
            ready.remove(at);
            if let Some(pressure) = &mut pressure {
                pressure.issue(&graph.nodes[node].inst);
            }
            for &next in &successors[starts[node]..starts[node + 1]] {
                blockers[next] -= 1;
                if blockers[next] == 0 {
                    ready.insert(ready.partition_point(|&other| urgency(other) < urgency(next)), next);
                }
            }
            if draft.members.len() == 4 {
                break;
            }
        }
        // The processor stalls until results are ready, so an empty packet is left out.
        if !draft.members.is_empty() {
            emit(graph, &draft.members, draft.arranged);
        }
        cycle += 1;
    }
}

/// Each node's distance from the end, and the lists of its successors with where each list starts.
fn heights_and_successors(graph: &Graph) -> (Vec<u32>, Vec<usize>, Vec<usize>) {
    let count = graph.nodes.len();
    let (mut heights, mut starts) = (vec![0; count], vec![0; count + 1]);
    graph.edges.iter().for_each(|edge| starts[edge.from] += 1);
    (0..count).for_each(|node| starts[node + 1] += starts[node]);
    let mut successors = vec![0; graph.edges.len()];
    for node in (0..count).rev() {
        for edge in graph.edges_into(node) {
            let delay = if edge.sharing == Sharing::Never { edge.latency.into() } else { 0 };
            heights[edge.from] = heights[edge.from].max(heights[node] + delay);
            starts[edge.from] -= 1;
            successors[starts[edge.from]] = node;
        }
    }
    (heights, successors, starts)
}

/// `draft` with `node` added, if that makes a packet.
fn with_node(draft: &Draft, graph: &Graph, node: usize, is_far: bool) -> Option<Draft> {
    let (mut members, mut insts) = (draft.members.clone(), draft.insts.clone());
    let mut inst = graph.nodes[node].inst;
    for edge in graph.edges_into(node) {
        let Some(at) = members.iter().position(|&member| member == edge.from) else { continue };
        match edge.sharing {
            Sharing::NewPredicate => inst.new = true,
            Sharing::NewValue => inst.op = variants::new_value_store(graph.nodes[node].inst.op)?,
            Sharing::CurrentLoad => {
                // Every reader in the packet would see the loaded value, even one that wants the old.
                let loaded = insts[at].results().next()?;
                if insts[..at].iter().any(|other| other.inputs().any(|(_, reg)| reg == loaded)) {
                    return None;
                }
                insts[at].op = variants::current_load(graph.nodes[edge.from].inst.op)?;
            }
            Sharing::Freely | Sharing::Never => {}
        }
    }
    let at = members.partition_point(|&member| member < node);
    members.insert(at, node);
    insts.insert(at, inst);
    Some(Draft { arranged: resources::arrange(&insts, is_far)?, members, insts })
}
