//! The Rust side of `isle/arm-common/terms.isle`.

/// The methods of a backend's `rules::Context` that both backends have. It needs this crate's names in scope.
#[macro_export]
macro_rules! common_methods {
    () => {
        fn inst0(&mut self, op: Op) -> Draft {
            build::draft(self, op, &[])
        }

        fn inst1(&mut self, op: Op, a: Input) -> Draft {
            build::draft(self, op, &[a])
        }

        fn inst2(&mut self, op: Op, a: Input, b: Input) -> Draft {
            build::draft(self, op, &[a, b])
        }

        fn inst3(&mut self, op: Op, a: Input, b: Input, c: Input) -> Draft {
            build::draft(self, op, &[a, b, c])
        }

        fn inst4(&mut self, op: Op, a: Input, b: Input, c: Input, d: Input) -> Draft {
            build::draft(self, op, &[a, b, c, d])
        }

        fn inst5(&mut self, op: Op, a: Input, b: Input, c: Input, d: Input, e: Input) -> Draft {
            build::draft(self, op, &[a, b, c, d, e])
        }

        fn run(&mut self, draft: Draft) -> Regs {
            let asm = *build::drafted(self, draft);
            build::emit(self, asm)
        }

        fn update(&mut self, old: Reg, word: u8, draft: Draft) -> Draft {
            let asm = build::drafted(self, draft);
            *asm = build::into(old, word, *asm);
            draft
        }

        fn part(&mut self, reg: Reg, word: u8) -> Input {
            Input::part(reg, word)
        }

        fn number(&mut self, number: i32) -> Input {
            Input::Number(number)
        }

        fn count(&mut self, count: u32) -> i32 {
            count as i32
        }

        fn cond_code(&mut self, cond: Cond) -> i32 {
            cond.0.into()
        }

        fn full_vector(&mut self, ty: Type) -> Type {
            ty.with_lanes(128 / ty.lane_bits())
        }

        fn wide(&mut self, number: i32) -> i64 {
            number.into()
        }

        fn is_half_of_shift(&mut self, number: u64, amount: i32) -> Option<()> {
            (amount > 0 && number == 1 << (amount - 1)).then_some(())
        }

        fn has_room(&mut self, is_signed: bool, value: Value, number: u64) -> Option<()> {
            facts::has_room(self.func, value, number, is_signed).then_some(())
        }

        fn plus(&mut self, x: i32, y: i32) -> i32 {
            x.wrapping_add(y)
        }

        fn minus(&mut self, x: i32, y: i32) -> i32 {
            x.wrapping_sub(y)
        }

        fn widened(&mut self, ty: Type) -> Type {
            ty.widened().expect("the verifier checked the result's type")
        }

        fn narrowed(&mut self, ty: Type) -> Type {
            ty.narrowed().expect("the verifier checked the result's type")
        }

        fn int_type(&mut self, bits: u8) -> Type {
            Type::int(bits.into())
        }

        fn in_memory(&mut self, ty: Type, bits: u8) -> Type {
            Type::int(bits.into()).with_lanes(ty.lanes())
        }

        fn fits(&mut self, op: Op, ty: Type, value: i64) -> Option<i32> {
            let value = if ty.lane_bits() == 64 { i32::try_from(value).ok()? } else { value as i32 };
            op.takes(ty.lane_bits() as i32, value).then_some(value)
        }

        fn negated(&mut self, value: i64) -> i64 {
            value.wrapping_neg()
        }

        fn lane_bits_of(&mut self, ty: Type, value: i64) -> i64 {
            value & ty.lane_ones() as i64
        }

        fn inverted(&mut self, ty: Type, value: i64) -> i64 {
            !value & ty.lane_ones() as i64
        }

        fn amount(&mut self, ty: Type, value: Value) -> Option<i32> {
            let amount = self.func.constant(value)? % u64::from(ty.lane_bits());
            Some(amount as i32)
        }

        fn shift_of(&mut self, value: Value) -> Option<(Value, i32)> {
            let data = self.func.def(value).filter(|data| !data.ty.is_vector() && data.ty.bits() >= 32)?;
            let kind = [Opcode::Ishl, Opcode::Ushr, Opcode::Sshr].iter().position(|&shift| shift == data.opcode)?;
            let amount = self.amount(data.ty, data.args[1]).filter(|&amount| amount != 0)?;
            self.is_sole_use(value).then_some((data.args[0], 64 * kind as i32 + amount))
        }

        fn right_shift(&mut self, value: Value) -> Option<(bool, Value, i32)> {
            let data = self.func.def(value).filter(|data| matches!(data.opcode, Opcode::Ushr | Opcode::Sshr))?;
            let amount = self.amount(data.ty, data.args[1]).filter(|&amount| amount != 0)?;
            self.is_sole_use(value).then_some((data.opcode == Opcode::Sshr, data.args[0], amount))
        }

        fn at_most(&mut self, number: i32, limit: i32) -> Option<i32> {
            (number <= limit).then_some(number)
        }

        fn extraction(&mut self, inst: Inst) -> Option<(bool, Value, i32)> {
            let field = facts::extraction(self.func, &self.func[inst])?;
            self.controls.allow(facts::EXTRACT).then_some(field)
        }

        fn insertion(&mut self, inst: Inst) -> Option<(Value, Value, i32)> {
            let field = facts::insertion(self.func, &self.func[inst])?;
            self.controls.allow(facts::EXTRACT).then_some(field)
        }

        fn low_mask(&mut self, value: Value) -> Option<i32> {
            facts::low_mask(self.func.ty(value), self.func.constant(value)?)
        }

        fn zero_extended(&mut self, value: Value) -> Option<()> {
            let exact_half_moves =
                build::Target::has_exact_half_moves(self.target) && self.controls.enabled(facts::FP16_MOVES);
            facts::is_zero_extended(self.func, value, exact_half_moves).then_some(())
        }

        fn low_bits(&mut self, ty: Type, value: Value) -> Value {
            let is_on = ty.lane_type() != F16 || self.controls.enabled(facts::FP16_MOVES);
            if is_on { facts::low_bits_source(self.func, value, ty.lane_bits()) } else { value }
        }

        fn may_fold_bitcast(&mut self, ty: Type) -> Option<()> {
            (ty.lane_bits() != 16 || self.controls.enabled(facts::FP16_MOVES)).then_some(())
        }

        fn in_shift_range(&mut self, ty: Type, amounts: Value) -> Option<()> {
            facts::is_in_shift_range(self.func, amounts, ty.lane_bits()).then_some(())
        }

        fn fills_below(&mut self, ty: Type, low: Value, amount: Value) -> Option<i32> {
            self.amount(ty, amount).filter(|&amount| facts::fits_bits(self.func, low, amount as u32))
        }

        fn are_lane_numbers(&mut self, ty: Type, indices: Value) -> Option<()> {
            facts::is_in_shift_range(self.func, indices, ty.lanes()).then_some(())
        }

        fn small_float(&mut self, op: Op, ty: Type, bits: u64) -> Option<i32> {
            build::small_float(op, ty, bits)
        }

        fn address(&mut self, pointer: Value, offset: i32) -> Address {
            build::address(self, pointer, offset)
        }

        fn at_reg(&mut self, base: Reg, offset: i32) -> Address {
            Address::new(base, offset)
        }

        fn further(&mut self, address: Address, bytes: i32) -> Address {
            address.plus(bytes)
        }

        fn base_of(&mut self, address: Address) -> Input {
            Input::base_of(address)
        }

        fn offset_of(&mut self, address: Address) -> i32 {
            address.offset
        }

        fn frame_address(&mut self, address: StackAddress) -> Reg {
            let result = self.temp(CORE);
            self.emit(MInst::Pseudo($crate::Pseudo::FrameAddress { result, address }));
            result
        }

        fn literal_address(&mut self, literal: Literal) -> Address {
            let result = self.temp(CORE);
            self.emit(MInst::Pseudo($crate::Pseudo::LiteralAddress { result, literal }));
            Address::new(result, 0)
        }

        fn function_address(&mut self, callee: FuncRef) -> Reg {
            let result = self.temp(CORE);
            self.emit(MInst::FunctionAddress { result, name: self.func.callees[callee].name.clone() });
            result
        }

        fn repeats(&mut self, constant: Constant) -> Option<(Type, u64)> {
            facts::repeated_lane(self.func.constant_bytes(constant))
        }

        fn shortest_lane(&mut self, ty: Type, bits: u64) -> Type {
            let bytes = bits.to_le_bytes()[..ty.lane_bytes() as usize].repeat(16 / ty.lane_bytes() as usize);
            let (lane, _) = facts::repeated_lane(&bytes).expect("a lane repeats");
            lane.with_lanes(128 / lane.bits())
        }

        fn as_signed(&mut self, bits: u64) -> i64 {
            bits as i64
        }

        fn indices_from(&mut self, indices: Constant, input: u8) -> Literal {
            let indices = self.func.constant_bytes(indices);
            self.literal(&core::array::from_fn::<_, 16, _>(|lane| indices[lane].wrapping_sub(16 * input)))
        }

        fn third_indices(&mut self, opcode: &Opcode, ty: Type, third: u32, input: u8) -> Literal {
            self.literal(&facts::third_indices(*opcode, ty, third).map(|index| index.wrapping_sub(16 * input)))
        }

        fn reads_only(&mut self, indices: Constant) -> Option<u8> {
            let indices = self.func.constant_bytes(indices);
            Some(indices[0] / 16).filter(|&input| indices.iter().all(|index| index / 16 == input))
        }

        fn consecutive(&mut self, indices: Constant) -> Option<i32> {
            let indices = self.func.constant_bytes(indices);
            (indices[0] < 16 && indices.windows(2).all(|pair| pair[0] + 1 == pair[1])).then_some(indices[0].into())
        }

        fn named_shuffle(&mut self, indices: Constant) -> Option<(Opcode, Type)> {
            let opcodes = [Opcode::ZipLow, Opcode::ZipHigh, Opcode::UnzipEven, Opcode::UnzipOdd];
            let mut all = opcodes.into_iter().flat_map(|opcode| [I8X16, I16X8, I32X4].map(|ty| (opcode, ty)));
            all.find(|&(opcode, ty)| facts::shuffle_indices(opcode, ty) == self.func.constant_bytes(indices))
        }

        fn half_of(&mut self, value: Value) -> Option<(bool, Value, u8)> {
            if self.is_local(value) { dot::half(self.func, value) } else { None }
        }

        fn byte_products(&mut self, value: Value) -> Option<(bool, Value, Value)> {
            dot::all_products(self.func, value)
        }

        fn byte_dot_product(&mut self, value: Value) -> Option<(bool, Value, Value)> {
            dot::products_by_lane(self.func, value)
        }

        fn load_interleaved(&mut self, count: u8, access: Draft) -> Regs {
            let regs = (0..count).map(|_| self.temp(VECTOR)).collect();
            build::interleaved(self, access, regs);
            regs
        }

        fn store_interleaved(&mut self, access: Draft, regs: Regs) -> Regs {
            build::interleaved(self, access, regs);
            Regs::NONE
        }

        fn inverse(&mut self, cond: Cond) -> Cond {
            cond.inverse()
        }

        fn int_cond(&mut self, cond: &IntCC) -> Cond {
            Cond::of_int(*cond)
        }

        fn float_cond(&mut self, cond: &FloatCC) -> Option<Cond> {
            Cond::of_float(*cond)
        }

        fn branch(&mut self, cond: Cond) {
            self.emit(MInst::Branch(Test::Flags(cond)));
        }

        fn branch_on_zero(&mut self, cond: Cond, ty: Type, reg: Reg) {
            self.emit(MInst::Branch(Test::Zero { cond, bits: ty.bits().max(32) as u8, reg }));
        }

        fn table_length(&mut self) -> u64 {
            self.root_edges().len() as u64 - 1
        }

        fn jump_table(&mut self, index: Reg) {
            let temp = self.temp(CORE);
            self.emit(MInst::JumpTable { index, temps: [temp] });
        }

        fn stop(&mut self, trap: Trap) {
            self.emit(MInst::Trap(trap));
        }

        fn stop_if(&mut self, cond: Cond, trap: Trap) {
            self.emit(MInst::TrapIf(cond, trap));
        }
    };
}
