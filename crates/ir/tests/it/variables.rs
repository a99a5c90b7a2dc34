use lanelift_ir::types::I32;
use lanelift_ir::{Builder, Function, Signature, Variables};

#[test]
fn only_variables_that_change_become_parameters() {
    let mut func = Function::new("sum", Signature::new(&[I32], &[I32]));
    let entry = func.entry();
    let (b, mut variables) = (Builder::new(&mut func, entry), Variables::default());
    let [left, step, total] = [(); 3].map(|()| variables.declare(I32));
    let [header, after] = [(); 2].map(|()| b.new_block(&[]));
    variables.set(&b, left, b.param(entry, 0));
    variables.set(&b, step, b.param(entry, 0));
    b.jump(header, &[]);
    b.switch_to(header);
    let sum = b.iadd(variables.get(&b, total), variables.get(&b, step));
    variables.set(&b, total, sum);
    let next = b.iadd(variables.get(&b, left), -1);
    variables.set(&b, left, next);
    b.brif(next, header, after);
    b.switch_to(after);
    b.return_(&[variables.get(&b, total)]);
    variables.finish(&mut func);

    lanelift_ir::verify(&func).unwrap();
    assert_eq!((func[header].params.len(), func[after].params.len()), (2, 0), "{func}");
    assert_eq!(func[func.terminator(after)].args[..], [sum]);
    assert_eq!(func.args_of(sum, lanelift_ir::Opcode::Iadd).unwrap()[1], func[entry].params[0]);
    let starts: Vec<_> = func[entry].edges[0].args.iter().map(|&arg| func.constant(arg)).collect();
    assert!(starts.contains(&Some(0)), "a variable starts as zero:\n{func}");
}
