//! Checks that all the factors that a box needs are in range, before it does anything.
//!
//! Intervals would be too loose for padded windows, so this asks each row and column, as cheaply as it can.

use lanelift_ir::types::{I8, I32};
use lanelift_ir::{Args, Block, IntCC, Value};

use super::Ids;
use super::operand::{places, pushed};
use crate::analysis::Source;
use crate::body::{Frame, rarely};
use crate::driver::count_up;
use crate::plan::product::{Operand, Piece, Product, distance};
use crate::prepare::quotient;

/// Whether `suits` holds and the factors are in range, with biases that the tiles allow for.
pub fn if_suited(frame: &Frame, product: &mut Product, ids: Ids, suits: Value) -> Value {
    let b = frame.b;
    let [failed, done] = [&[][..], &[I8]].map(|params| b.new_block(params));
    go_on_if(frame, suits, failed);
    for (side, operand) in product.operands.iter_mut().enumerate() {
        if let Some((least, count)) = operand.biases(product.tiles.single.dot.bytes()) {
            let pushed = pushed(&Frame { source: &Source::new(&mut operand.func), ..*frame }, operand.pushed);
            go_on_if(frame, b.icmp(IntCC::Ult, b.iadd(pushed, operand.format.bias.wrapping_sub(least)), count), failed);
        }
        if frame.checks_bounds {
            check(frame, operand, [ids.corner[side], ids.extent[side]], [ids.corner[2], ids.extent[2]], failed);
        }
    }
    b.jump(done, &[b.bits(I8, 1)]);
    b.switch_to(failed);
    rarely(b, || b.jump(done, &[b.bits(I8, 0)]));
    b.switch_to(done);
    b.param(done, 0)
}

fn go_on_if(frame: &Frame, test: Value, otherwise: Block) {
    let next = frame.b.new_block(&[]);
    frame.b.brif(test, next, otherwise);
    frame.b.switch_to(next);
}

fn check(frame: &Frame, operand: &mut Operand, [first, count]: [Value; 2], planes: [Value; 2], failed: Block) {
    let Operand { func, format, pieces, stride, varies, has_planes, .. } = operand;
    let (b, frame) = (frame.b, &Frame { source: &Source::new(func), ..*frame });
    let bytes = b.band(frame.dispatch.bytes(format.region), format.granule.wrapping_neg());
    // The offsets below this leave room for so many bytes.
    let room = |length: u32| b.usub_sat(bytes, length - 1);
    let length = |piece: &Piece| piece.length * format.bytes;
    let end = |piece: &Piece| {
        Some(distance(frame.source.func, &pieces[0], piece).filter(|&it| it < 1 << 30)? + length(piece))
    };
    let span = pieces.iter().try_fold(0, |span, piece| Some(span.max(end(piece)?)));
    let is_inside = |id: Value, plane: Value| {
        let places = places(frame, pieces, id, plane);
        let starts_inside = span.map_or(b.bits(I8, 0), |span| b.icmp(IntCC::Ult, places[0].offset, room(span)));
        (places.iter().fold(starts_inside, |all, place| b.band(all, place.is_tame)), places[0].offset)
    };
    let each_piece = |id: Value, plane: Value| {
        let all = pieces.iter().zip(places(frame, pieces, id, plane)).map(|(piece, place)| {
            let is_in_range = b.band(place.is_tame, b.icmp(IntCC::Ult, place.offset, room(length(piece))));
            b.bor(b.negate(place.test), is_in_range)
        });
        go_on_if(frame, all.fold(b.bits(I8, 1), |all, one| b.band(all, one)), failed);
    };
    let [count, plane_count] =
        [(count, *varies), (planes[1], *has_planes)].map(|it| if it.1 { it.0 } else { b.bits(I32, 1) });
    count_up(b, planes[0], plane_count, 1, &mut |plane| {
        b.do_while([first, count], |[id, left]| {
            // After one that is well inside, so are all those that fit before the buffer's end.
            let (is_inside, offset) = is_inside(id, plane);
            let passed = || match (*stride, span) {
                (Some(stride @ 1..), Some(span)) => {
                    b.iadd(quotient(b, b.isub(b.iadd(room(span), -1), offset), stride), 1)
                }
                _ => b.bits(I32, 1),
            };
            let asked = || {
                each_piece(id, plane);
                Args::from_slice(&[b.bits(I32, 1)])
            };
            let step = b.if_else(is_inside, || Args::from_slice(&[passed()]), asked)[0];
            ([b.iadd(id, step), b.isub(left, step)], b.icmp(IntCC::Ugt, left, step))
        });
    });
}
