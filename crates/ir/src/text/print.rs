use alloc::string::String;
/// One instruction.
pub fn quote(func: &crate::Function, inst: crate::Inst) -> String {
    alloc::format!("{:?}", func[inst])
}
