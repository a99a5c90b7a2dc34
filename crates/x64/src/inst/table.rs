// The instruction table. Encoding, printing, register operands and the names that rules use all come from it.
//
// Each group gives its sizes and its operands in Intel's order, then its rows. A row's mnemonic is the first word
// of its name. Its bytes are those of Intel's manual for the 32-bit form; bit 0 of the opcode is cleared for 8 bits.

table! {
    // Integer arithmetic.
    ANY_INT [UPDATE_G, RM_G] {
        Add legacy(0x03).commutes(), Sub legacy(0x2b),            And legacy(0x23).commutes(),
        Or legacy(0x0b).commutes(),  Xor legacy(0x33).commutes(),
    }
    ANY_INT [UPDATE_RM, IMM_SHORT] {
        AddImm legacy(0x81).digit(0), SubImm legacy(0x81).digit(5), AndImm legacy(0x81).digit(4),
        OrImm legacy(0x81).digit(1),  XorImm legacy(0x81).digit(6),
    }
    ANY_INT [UPDATE_RM] { Neg legacy(0xf7).digit(3), Not legacy(0xf7).digit(2) }
    WIDE_INT [UPDATE_G, RM_G] { Imul legacy(0x0faf).commutes() }
    WIDE_INT [OUT_G, RM_G, IMM_SHORT] { ImulImm legacy(0x69) }
    WIDE_INT [IN_RAX, RM_G, OUT_RAX, OUT_RDX] {
        Mul legacy(0xf7).digit(4).commutes(), ImulWide legacy(0xf7).digit(5).commutes(),
    }
    WIDE_INT [IN_RAX, IN_RDX, RM_G, OUT_RAX, OUT_RDX] { Div legacy(0xf7).digit(6), Idiv legacy(0xf7).digit(7) }
    DWORD [IN_RAX, OUT_RDX] { Cdq legacy(0x99) }
    QWORD [IN_RAX, OUT_RDX] { Cqo legacy(0x99) }
    WIDE_INT [OUT_G, MEM_G] { Lea legacy(0x8d) }
    DWORD [input(Field::Mem, Kind::IntOf(1))] { Prefetcht0 legacy(0x0f18).digit(1) }

    // Shifts and bits.
    ANY_INT [UPDATE_RM, IMM8] {
        ShlImm legacy(0xc1).digit(4), ShrImm legacy(0xc1).digit(5), SarImm legacy(0xc1).digit(7),
        RolImm legacy(0xc1).digit(0), RorImm legacy(0xc1).digit(1),
    }
    ANY_INT [UPDATE_RM, CL] { Rol legacy(0xd3).digit(0), Ror legacy(0xd3).digit(1) }
    WIDE_INT [OUT_G, RM_G, input(Field::Vvvv, Kind::Int)] {
        Shlx vex(0x660f38f7), Shrx vex(0xf20f38f7), Sarx vex(0xf30f38f7),
    }
    WIDE_INT [OUT_G, RM_G, IMM8] { Rorx vex(0xf20f3af0) }
    WIDE_INT [OUT_G, input(Field::Vvvv, Kind::Int), RM_G] { Andn vex(0x0f38f2) }
    WIDE_INT [OUT_G, RM_G] { Lzcnt legacy(0xf30fbd), Tzcnt legacy(0xf30fbc), Popcnt legacy(0xf30fb8) }
    WIDE_INT [update(Field::Opcode, Kind::Int)] { Bswap legacy(0x0fc8) }

    // Flags.
    ANY_INT [IN_G, RM_G] { Cmp legacy(0x3b) }
    ANY_INT [RM_G, IMM_SHORT] { CmpImm legacy(0x81).digit(7) }
    ANY_INT [RM_G, IN_G] { Test legacy(0x85).commutes() }
    ANY_INT [RM_G, IMM] { TestImm legacy(0xf7).digit(0) }
    DWORD [CONDITION, output(Field::RmReg, Kind::IntOf(1))] { Set legacy(0x0f90) }
    WIDE_INT [CONDITION, UPDATE_G, RM_G] { Cmov legacy(0x0f40) }

    // Integer moves.
    WIDE_INT [OUT_G, RM_G] { Mov legacy(0x8b) }
    DWORD [output(Field::Opcode, Kind::Int), IMM] { MovImm legacy(0xb8) }
    QWORD [output(Field::RmReg, Kind::Int), IMM] { MovSignedImm legacy(0xc7).digit(0) }
    QWORD [output(Field::Opcode, Kind::Int), input(Field::Imm64, Kind::Imm)] { Movabs legacy(0xb8) }
    DWORD [OUT_G, repeat(Field::RmReg, Kind::Int)] { XorZero legacy(0x33) }
    DWORD [OUT_G, input(Field::Rm, Kind::IntOf(1))] { MovzxByte legacy(0x0fb6) }
    DWORD [OUT_G, input(Field::Rm, Kind::IntOf(2))] { MovzxWord legacy(0x0fb7) }
    WIDE_INT [OUT_G, input(Field::Rm, Kind::IntOf(1))] { MovsxByte legacy(0x0fbe) }
    WIDE_INT [OUT_G, input(Field::Rm, Kind::IntOf(2))] { MovsxWord legacy(0x0fbf) }
    QWORD [OUT_G, input(Field::Rm, Kind::IntOf(4))] { Movsxd legacy(0x63) }
    ANY_INT [MEM_G, IN_G] { MovStore legacy(0x89) }
    ANY_INT [MEM_G, IMM] { MovStoreImm legacy(0xc7).digit(0) }

    // Atomics.
    ANY_INT [MEM_G, UPDATE_G] { Xchg legacy(0x87), Xadd legacy(0x0fc1).lock() }
    ANY_INT [MEM_G, IN_G, IN_RAX, OUT_RAX] { Cmpxchg legacy(0x0fb1).lock() }
    DWORD [MEM_G, IMM_SHORT] { OrFence legacy(0x81).digit(1).lock() }

    // Control. These take 64-bit operands without REX.W.
    DWORD [input(Field::Opcode, Kind::IntOf(8))] { Push legacy(0x50) }
    DWORD [output(Field::Opcode, Kind::IntOf(8))] { Pop legacy(0x58) }
    DWORD [input(Field::Rm, Kind::IntOf(8))] { Call legacy(0xff).digit(2), Jmp legacy(0xff).digit(4) }
    DWORD [] { Ret legacy(0xc3), Ud2 legacy(0x0f0b), Vzeroupper vex(0x0f77) }

    // Vector moves.
    PACKED [OUT_V, RM_V] { Vmovups avx(0x0f10) }
    PACKED [MEM_V, IN_V] { VmovupsStore avx(0x0f11) }
    XMM [OUT_V, input(Field::Rm, Kind::IntOf(4))] { Vmovd avx(0x660f6e) }
    XMM [OUT_V, input(Field::RmReg, Kind::IntOf(8))] { Vmovq avx(0x660f6e).w() }
    XMM [OUT_V, rm_x(8)] { VmovqLow avx(0xf30f7e).q() }
    XMM [output(Field::Rm, Kind::IntOf(4)), IN_V] { VmovdOut avx(0x660f7e) }
    XMM [output(Field::RmReg, Kind::IntOf(8)), IN_V] { VmovqOut avx(0x660f7e).w() }
    XMM [input(Field::Mem, Kind::Xmm(8)), IN_V] { VmovqStore avx(0x660fd6).q() }
    XMM [OUT_V, repeat(Field::Vvvv, Kind::Vector), repeat(Field::RmReg, Kind::Vector)] { VpxorZero avx(0x660fef) }
    TO_YMM [OUT_V, repeat(Field::Vvvv, Kind::Vector), repeat(Field::RmReg, Kind::Vector)] { VpcmpeqdOnes vex(0x660f76) }
    TO_YMM [OUT_V, VVVV, MEM_V] { Vpmaskmovd vex(0x660f388c), Vpmaskmovq vex(0x660f388c).w() }
    TO_YMM [MEM_V, VVVV, IN_V] { VpmaskmovdStore vex(0x660f388e), VpmaskmovqStore vex(0x660f388e).w() }
    TO_YMM [UPDATE_V, input(Field::VectorMem, Kind::Xmm(4)), VVVV] { Vpgatherdd vex(0x660f3890) }
    TO_YMM [UPDATE_V, input(Field::VectorMem, Kind::Xmm(8)), VVVV] { Vpgatherqq vex(0x660f3891).w() }

    // Lanes to and from scalars.
    PACKED [OUT_V, rm_x(1)] { Vpbroadcastb avx(0x660f3878) }
    PACKED [OUT_V, rm_x(2)] { Vpbroadcastw avx(0x660f3879) }
    PACKED [OUT_V, rm_x(4)] { Vbroadcastss avx(0x660f3818) }
    PACKED [OUT_V, rm_x(8)] { Vpbroadcastq avx(0x660f3859).q() }
    FROM_YMM [OUT_V, input(Field::Mem, Kind::Xmm(16))] { Vbroadcasti128 avx(0x660f385a) }
    XMM [OUT_V, VVVV, input(Field::Rm, Kind::Lane(1)), IMM8] { Vpinsrb avx(0x660f3a20) }
    XMM [OUT_V, VVVV, input(Field::Rm, Kind::Lane(2)), IMM8] { Vpinsrw avx(0x660fc4) }
    XMM [OUT_V, VVVV, input(Field::Rm, Kind::Lane(4)), IMM8] { Vpinsrd avx(0x660f3a22) }
    XMM [OUT_V, VVVV, input(Field::Rm, Kind::IntOf(8)), IMM8] { Vpinsrq avx(0x660f3a22).w() }
    XMM [OUT_V, VVVV, input(Field::RmReg, Kind::Vector), IMM8] { Vinsertps avx(0x660f3a21) }
    XMM [output(Field::Rm, Kind::Lane(1)), IN_V, IMM8] { Vpextrb avx(0x660f3a14) }
    XMM [output(Field::Rm, Kind::Lane(2)), IN_V, IMM8] { Vpextrw avx(0x660f3a15) }
    XMM [output(Field::Rm, Kind::Lane(4)), IN_V, IMM8] { Vpextrd avx(0x660f3a16) }
    XMM [output(Field::Rm, Kind::IntOf(8)), IN_V, IMM8] { Vpextrq avx(0x660f3a16).w() }
    FROM_YMM [OUT_V, VVVV, rm_x(16), IMM8] { Vinserti128 avx(0x660f3a38) }
    FROM_YMM [output(Field::Rm, Kind::Xmm(16)), IN_V, IMM8] { Vextracti128 avx(0x660f3a39) }
    TO_YMM [output(Field::Reg, Kind::IntOf(4)), input(Field::RmReg, Kind::Vector)] {
        Vpmovmskb vex(0x660fd7), Vmovmskps vex(0x0f50), Vmovmskpd vex(0x660f50),
    }
    TO_YMM [IN_V, RM_V] { Vptest vex(0x660f3817), Vtestps vex(0x660f380e) }

    // Vector integer arithmetic.
    PACKED [OUT_V, VVVV, RM_V] {
        Vpaddb avx(0x660ffc).commutes(),        Vpaddw avx(0x660ffd).commutes(),
        Vpaddd avx(0x660ffe).commutes(),        Vpaddq avx(0x660fd4).q().commutes(),
        Vpsubb avx(0x660ff8),                   Vpsubw avx(0x660ff9),
        Vpsubd avx(0x660ffa),                   Vpsubq avx(0x660ffb).q(),
        Vpaddsb avx(0x660fec).commutes(),       Vpaddsw avx(0x660fed).commutes(),
        Vpaddusb avx(0x660fdc).commutes(),      Vpaddusw avx(0x660fdd).commutes(),
        Vpsubsb avx(0x660fe8),                  Vpsubsw avx(0x660fe9),
        Vpsubusb avx(0x660fd8),                 Vpsubusw avx(0x660fd9),
        Vpavgb avx(0x660fe0).commutes(),        Vpavgw avx(0x660fe3).commutes(),
        Vpmullw avx(0x660fd5).commutes(),       Vpmulld avx(0x660f3840).commutes(),
        Vpmulhw avx(0x660fe5).commutes(),       Vpmulhuw avx(0x660fe4).commutes(),
        Vpmuldq avx(0x660f3828).q().commutes(), Vpmuludq avx(0x660ff4).q().commutes(),
        Vpmulhrsw avx(0x660f380b).commutes(),   Vpmaddwd avx(0x660ff5).commutes(),
        Vpmaddubsw avx(0x660f3804),             Vpsadbw avx(0x660ff6).commutes(),
        Vpminsb avx(0x660f3838).commutes(),     Vpmaxsb avx(0x660f383c).commutes(),
        Vpminsw avx(0x660fea).commutes(),       Vpmaxsw avx(0x660fee).commutes(),
        Vpminsd avx(0x660f3839).commutes(),     Vpmaxsd avx(0x660f383d).commutes(),
        Vpminub avx(0x660fda).commutes(),       Vpmaxub avx(0x660fde).commutes(),
        Vpminuw avx(0x660f383a).commutes(),     Vpmaxuw avx(0x660f383e).commutes(),
        Vpminud avx(0x660f383b).commutes(),     Vpmaxud avx(0x660f383f).commutes(),
    }
    TO_YMM [OUT_V, VVVV, RM_V] {
        Vphaddw vex(0x660f3801),           Vphaddd vex(0x660f3802),
        Vpcmpeqb vex(0x660f74).commutes(), Vpcmpeqw vex(0x660f75).commutes(),
        Vpcmpeqd vex(0x660f76).commutes(), Vpcmpeqq vex(0x660f3829).commutes(),
        Vpcmpgtb vex(0x660f64),            Vpcmpgtw vex(0x660f65),
        Vpcmpgtd vex(0x660f66),            Vpcmpgtq vex(0x660f3837),
    }
    PACKED [OUT_V, RM_V] { Vpabsb avx(0x660f381c), Vpabsw avx(0x660f381d), Vpabsd avx(0x660f381e) }

    // Vector bits and shifts.
    PACKED [OUT_V, VVVV, RM_V] {
        Vpand avx(0x660fdb).commutes(), Vpor avx(0x660feb).commutes(), Vpxor avx(0x660fef).commutes(),
        Vpandn avx(0x660fdf),           Vpsllvd avx(0x660f3847),       Vpsllvq avx(0x660f3847).w(),
        Vpsrlvd avx(0x660f3845),        Vpsrlvq avx(0x660f3845).w(),   Vpsravd avx(0x660f3846),
    }
    PACKED [OUT_V, VVVV, rm_x(16)] {
        Vpsllw avx(0x660ff1),     Vpslld avx(0x660ff2),
        Vpsllq avx(0x660ff3).q(), Vpsrlw avx(0x660fd1),
        Vpsrld avx(0x660fd2),     Vpsrlq avx(0x660fd3).q(),
        Vpsraw avx(0x660fe1),     Vpsrad avx(0x660fe2),
    }
    PACKED [output(Field::Vvvv, Kind::Vector), input(Field::RmReg, Kind::Vector), IMM8] {
        VpsllwImm avx(0x660f71).digit(6), VpslldImm avx(0x660f72).digit(6), VpsllqImm avx(0x660f73).q().digit(6),
        VpsrlwImm avx(0x660f71).digit(2), VpsrldImm avx(0x660f72).digit(2), VpsrlqImm avx(0x660f73).q().digit(2),
        VpsrawImm avx(0x660f71).digit(4), VpsradImm avx(0x660f72).digit(4), Vpsrldq avx(0x660f73).digit(3),
    }
    TO_YMM [OUT_V, VVVV, RM_V, input(Field::Is4, Kind::Vector)] {
        Vpblendvb vex(0x660f3a4c), Vblendvps vex(0x660f3a4a), Vblendvpd vex(0x660f3a4b),
    }

    // Rearranging lanes. Only the `vperm` and `vpmov` rows cross from one 128 bits to another.
    PACKED [OUT_V, VVVV, RM_V] {
        Vpunpcklbw avx(0x660f60),      Vpunpckhbw avx(0x660f68),
        Vpunpcklwd avx(0x660f61),      Vpunpckhwd avx(0x660f69),
        Vpunpckldq avx(0x660f62),      Vpunpckhdq avx(0x660f6a),
        Vpunpcklqdq avx(0x660f6c).q(), Vpunpckhqdq avx(0x660f6d).q(),
        Vpacksswb avx(0x660f63),       Vpackssdw avx(0x660f6b),
        Vpackuswb avx(0x660f67),       Vpackusdw avx(0x660f382b),
        Vpshufb avx(0x660f3800),       Vpermilps avx(0x660f380c),
    }
    PACKED [OUT_V, VVVV, RM_V, IMM8] { Vshufps avx(0x0fc6) }
    TO_YMM [OUT_V, VVVV, RM_V, IMM8] { Vpblendd vex(0x660f3a02) }
    PACKED [OUT_V, RM_V, IMM8] { Vpshufd avx(0x660f70) }
    FROM_YMM [OUT_V, RM_V, IMM8] { Vpermq avx(0x660f3a00).w() }
    FROM_YMM [OUT_V, VVVV, RM_V] { Vpermd avx(0x660f3836) }
    YMM [OUT_V, VVVV, RM_V, IMM8] { Vperm2i128 vex(0x660f3a46) }
    PACKED [OUT_V, rm_part(2)] {
        Vpmovsxbw avx(0x660f3820), Vpmovsxwd avx(0x660f3823), Vpmovsxdq avx(0x660f3825),
        Vpmovzxbw avx(0x660f3830), Vpmovzxwd avx(0x660f3833), Vpmovzxdq avx(0x660f3835),
    }
    PACKED [OUT_V, rm_part(4)] {
        Vpmovsxbd avx(0x660f3821), Vpmovsxwq avx(0x660f3824),
        Vpmovzxbd avx(0x660f3831), Vpmovzxwq avx(0x660f3834),
    }
    PACKED [OUT_V, rm_part(8)] { Vpmovsxbq avx(0x660f3822), Vpmovzxbq avx(0x660f3832) }

    // Float arithmetic.
    PACKED [OUT_V, VVVV, RM_V] {
        Vaddps avx(0x0f58).commutes(),       Vsubps avx(0x0f5c),       Vmulps avx(0x0f59).commutes(),
        Vdivps avx(0x0f5e),                  Vminps avx(0x0f5d),       Vmaxps avx(0x0f5f),
        Vaddpd avx(0x660f58).q().commutes(), Vsubpd avx(0x660f5c).q(), Vmulpd avx(0x660f59).q().commutes(),
        Vdivpd avx(0x660f5e).q(),            Vminpd avx(0x660f5d).q(), Vmaxpd avx(0x660f5f).q(),
    }
    XMM [OUT_V, VVVV, rm_x(4)] {
        Vaddss avx(0xf30f58).commutes(), Vsubss avx(0xf30f5c), Vmulss avx(0xf30f59).commutes(),
        Vdivss avx(0xf30f5e),            Vminss avx(0xf30f5d), Vmaxss avx(0xf30f5f),
        Vsqrtss avx(0xf30f51),
    }
    XMM [OUT_V, VVVV, rm_x(8)] {
        Vaddsd avx(0xf20f58).q().commutes(), Vsubsd avx(0xf20f5c).q(), Vmulsd avx(0xf20f59).q().commutes(),
        Vdivsd avx(0xf20f5e).q(),            Vminsd avx(0xf20f5d).q(), Vmaxsd avx(0xf20f5f).q(),
        Vsqrtsd avx(0xf20f51).q(),
    }
    PACKED [OUT_V, RM_V] { Vsqrtps avx(0x0f51), Vsqrtpd avx(0x660f51).q() }
    PACKED [OUT_V, RM_V, IMM8] { Vroundps avx(0x660f3a08), Vroundpd avx(0x660f3a09).q() }
    TO_YMM [OUT_V, VVVV, RM_V, IMM8] { Vcmpps vex(0x0fc2), Vcmppd vex(0x660fc2) }
    XMM [OUT_V, VVVV, rm_x(4), IMM8] { Vroundss avx(0x660f3a0a), Vcmpss vex(0xf30fc2) }
    XMM [OUT_V, VVVV, rm_x(8), IMM8] { Vroundsd avx(0x660f3a0b).q(), Vcmpsd vex(0xf20fc2) }
    XMM [IN_V, rm_x(4)] { Vucomiss avx(0x0f2e) }
    XMM [IN_V, rm_x(8)] { Vucomisd avx(0x660f2e).q() }

    // Fused multiply-add. The digits say which operands are multiplied, then which is added.
    PACKED [UPDATE_V, VVVV, RM_V] {
        Vfmadd132ps avx(0x660f3898),  Vfmadd213ps avx(0x660f38a8),  Vfmadd231ps avx(0x660f38b8),
        Vfmsub132ps avx(0x660f389a),  Vfmsub213ps avx(0x660f38aa),  Vfmsub231ps avx(0x660f38ba),
        Vfnmadd132ps avx(0x660f389c), Vfnmadd213ps avx(0x660f38ac), Vfnmadd231ps avx(0x660f38bc),
    }
    PACKED [UPDATE_V, VVVV, RM_V] {
        Vfmadd132pd avx(0x660f3898).w(),  Vfmadd213pd avx(0x660f38a8).w(),  Vfmadd231pd avx(0x660f38b8).w(),
        Vfmsub132pd avx(0x660f389a).w(),  Vfmsub213pd avx(0x660f38aa).w(),  Vfmsub231pd avx(0x660f38ba).w(),
        Vfnmadd132pd avx(0x660f389c).w(), Vfnmadd213pd avx(0x660f38ac).w(), Vfnmadd231pd avx(0x660f38bc).w(),
    }
    XMM [UPDATE_V, VVVV, rm_x(4)] {
        Vfmadd132ss avx(0x660f3899),  Vfmadd213ss avx(0x660f38a9),  Vfmadd231ss avx(0x660f38b9),
        Vfmsub132ss avx(0x660f389b),  Vfmsub213ss avx(0x660f38ab),  Vfmsub231ss avx(0x660f38bb),
        Vfnmadd132ss avx(0x660f389d), Vfnmadd213ss avx(0x660f38ad), Vfnmadd231ss avx(0x660f38bd),
    }
    XMM [UPDATE_V, VVVV, rm_x(8)] {
        Vfmadd132sd avx(0x660f3899).w(),  Vfmadd213sd avx(0x660f38a9).w(),  Vfmadd231sd avx(0x660f38b9).w(),
        Vfmsub132sd avx(0x660f389b).w(),  Vfmsub213sd avx(0x660f38ab).w(),  Vfmsub231sd avx(0x660f38bb).w(),
        Vfnmadd132sd avx(0x660f389d).w(), Vfnmadd213sd avx(0x660f38ad).w(), Vfnmadd231sd avx(0x660f38bd).w(),
    }

    // Conversions.
    PACKED [OUT_V, RM_V] { Vcvtdq2ps avx(0x0f5b), Vcvttps2dq avx(0xf30f5b), Vcvtps2dq avx(0x660f5b) }
    PACKED [OUT_V, rm_part(2)] { Vcvtps2pd avx(0x0f5a), Vcvtdq2pd avx(0xf30fe6), Vcvtph2ps avx(0x660f3813) }
    PACKED [output(Field::Reg, Kind::Part(2)), RM_V] { Vcvtpd2ps avx(0x660f5a).q(), Vcvttpd2dq avx(0x660fe6).q() }
    PACKED [output(Field::Rm, Kind::Part(2)), IN_V, IMM8] { Vcvtps2ph avx(0x660f3a1d) }
    XMM [OUT_V, VVVV, rm_x(4)] { Vcvtss2sd avx(0xf30f5a) }
    XMM [OUT_V, VVVV, rm_x(8)] { Vcvtsd2ss avx(0xf20f5a).q() }
    WIDE_INT [OUT_X, VVVV_X, RM_G] { Vcvtsi2ss avx(0xf30f2a), Vcvtsi2sd avx(0xf20f2a) }
    WIDE_INT [OUT_G, rm_x(4)] { Vcvttss2si avx(0xf30f2c) }
    WIDE_INT [OUT_G, rm_x(8)] { Vcvttsd2si avx(0xf20f2c) }

    // AVX-512: mask registers. Where these have a size, it is only the L bit.
    XMM [OUT_K, input(Field::Rm, Kind::Mask)] { Kmovq vex(0x0f90).w() }
    XMM [input(Field::Mem, Kind::Mask), IN_K] { KmovqStore vex(0x0f91).w() }
    XMM [OUT_K, input(Field::RmReg, Kind::IntOf(8))] { KmovqIn vex(0xf20f92).w() }
    XMM [output(Field::Reg, Kind::IntOf(4)), RM_K] {
        KmovbOut vex(0x660f93), KmovwOut vex(0x0f93), KmovdOut vex(0xf20f93),
    }
    XMM [output(Field::Reg, Kind::IntOf(8)), RM_K] { KmovqOut vex(0xf20f93).w() }
    XMM [OUT_K, RM_K] { Knotq vex(0x0f44).w() }
    YMM [OUT_K, input(Field::Vvvv, Kind::Mask), RM_K] {
        Kandq vex(0x0f41).w(),  Kandnq vex(0x0f42).w(), Korq vex(0x0f45).w(),     Kxorq vex(0x0f47).w(),
        Kunpckbw vex(0x660f4b), Kunpckwd vex(0x0f4b),   Kunpckdq vex(0x0f4b).w(),
    }
    XMM [OUT_K, RM_K, IMM8] { Kshiftlq vex(0x660f3a33).w(), Kshiftrq vex(0x660f3a31).w() }
    XMM [IN_K, RM_K] {
        Kortestb vex(0x660f98), Kortestw vex(0x0f98), Kortestd vex(0x660f98).w(), Kortestq vex(0x0f98).w(),
    }

    // AVX-512: masks to and from vectors.
    PACKED [OUT_K, VVVV, RM_V, IMM8] {
        Vpcmpb evex(0x660f3a3f),  Vpcmpw evex(0x660f3a3f).w(),   Vpcmpd evex(0x660f3a1f),  Vpcmpq evex(0x660f3a1f).w(),
        Vpcmpub evex(0x660f3a3e), Vpcmpuw evex(0x660f3a3e).w(),  Vpcmpud evex(0x660f3a1e), Vpcmpuq evex(0x660f3a1e).w(),
        VcmppsMask evex(0x0fc2),  VcmppdMask evex(0x660fc2).w(),
    }
    PACKED [OUT_V, RM_K] {
        Vpmovm2b evex(0xf30f3828), Vpmovm2w evex(0xf30f3828).w(),
        Vpmovm2d evex(0xf30f3838), Vpmovm2q evex(0xf30f3838).w(),
    }
    PACKED [OUT_K, input(Field::RmReg, Kind::Vector)] {
        Vpmovb2m evex(0xf30f3829), Vpmovw2m evex(0xf30f3829).w(),
        Vpmovd2m evex(0xf30f3839), Vpmovq2m evex(0xf30f3839).w(),
    }
    PACKED [OUT_V, VVVV, RM_V] {
        Vpblendmb evex(0x660f3866), Vpblendmw evex(0x660f3866).w(),
        Vpblendmd evex(0x660f3864), Vpblendmq evex(0x660f3864).w(),
    }

    // AVX-512: moves.
    PACKED [OUT_V, RM_V] {
        Vmovdqu8 evex(0xf20f6f), Vmovdqu16 evex(0xf20f6f).w(), Vmovdqu32 evex(0xf30f6f), Vmovdqu64 evex(0xf30f6f).w(),
    }
    PACKED [MEM_V, IN_V] {
        Vmovdqu8Store evex(0xf20f7f),  Vmovdqu16Store evex(0xf20f7f).w(),
        Vmovdqu32Store evex(0xf30f7f), Vmovdqu64Store evex(0xf30f7f).w(),
    }
    PACKED [UPDATE_V, input(Field::VectorMem, Kind::Xmm(4))] { VpgatherddMask evex(0x660f3890) }
    PACKED [UPDATE_V, input(Field::VectorMem, Kind::Xmm(8))] { VpgatherqqMask evex(0x660f3891).w() }
    PACKED [input(Field::VectorMem, Kind::Xmm(4)), IN_V] { Vpscatterdd evex(0x660f38a0) }
    PACKED [input(Field::VectorMem, Kind::Xmm(8)), IN_V] { Vpscatterqq evex(0x660f38a1).w() }
    PACKED [OUT_V, input(Field::RmReg, Kind::IntOf(4))] {
        VpbroadcastbIn evex(0x660f387a), VpbroadcastwIn evex(0x660f387b), VpbroadcastdIn evex(0x660f387c),
    }
    PACKED [OUT_V, input(Field::RmReg, Kind::IntOf(8))] { VpbroadcastqIn evex(0x660f387c).w() }
    ZMM [OUT_V, VVVV, rm_part(2), IMM8] { Vinserti64x4 evex(0x660f3a3a).w() }
    ZMM [output(Field::Rm, Kind::Part(2)), IN_V, IMM8] { Vextracti64x4 evex(0x660f3a3b).w() }
    PACKED [output(Field::Rm, Kind::Part(2)), IN_V] {
        Vpmovwb evex(0xf30f3830), Vpmovdw evex(0xf30f3833), Vpmovqd evex(0xf30f3835),
    }
    PACKED [output(Field::Rm, Kind::Part(4)), IN_V] { Vpmovdb evex(0xf30f3831), Vpmovqw evex(0xf30f3834) }
    PACKED [output(Field::Rm, Kind::Part(8)), IN_V] { Vpmovqb evex(0xf30f3832) }
    PACKED [OUT_V, VVVV, RM_V] { Vpermb evex(0x660f388d), Vpermw evex(0x660f388d).w() }
    FROM_YMM [OUT_V, VVVV, RM_V] { VpermqLanes evex(0x660f3836).w() }
    PACKED [UPDATE_V, VVVV, RM_V] {
        Vpermt2b evex(0x660f387d), Vpermt2w evex(0x660f387d).w(),
        Vpermt2d evex(0x660f387e), Vpermt2q evex(0x660f387e).w(),
    }

    // AVX-512: arithmetic.
    PACKED [OUT_V, VVVV, RM_V] {
        Vpminsq evex(0x660f3839).w().commutes(), Vpmaxsq evex(0x660f383d).w().commutes(),
        Vpminuq evex(0x660f383b).w().commutes(), Vpmaxuq evex(0x660f383f).w().commutes(),
        Vpmullq evex(0x660f3840).w().commutes(), Vpsravq evex(0x660f3846).w(),
        Vpsllvw evex(0x660f3812).w(),            Vpsrlvw evex(0x660f3810).w(),
        Vpsravw evex(0x660f3811).w(),            Vprolvd evex(0x660f3815),
        Vprolvq evex(0x660f3815).w(),
    }
    PACKED [OUT_V, VVVV, rm_x(16)] { Vpsraq evex(0x660fe2).w() }
    PACKED [output(Field::Vvvv, Kind::Vector), RM_V, IMM8] {
        VpsraqImm evex(0x660f72).w().digit(4), Vprold evex(0x660f72).digit(1), Vprolq evex(0x660f72).w().digit(1),
    }
    PACKED [OUT_V, RM_V] { Vpabsq evex(0x660f381f).w(), Vplzcntd evex(0x660f3844), Vplzcntq evex(0x660f3844).w() }
    PACKED [UPDATE_V, VVVV, RM_V, IMM8] { Vpternlogd evex(0x660f3a25) }
    PACKED [OUT_V, repeat(Field::Vvvv, Kind::Vector), repeat(Field::RmReg, Kind::Vector), IMM8] {
        VpternlogdFill evex(0x660f3a25),
    }
    PACKED [UPDATE_V, VVVV, RM_V] { Vpdpwssd evex(0x660f3852), Vpdpbusd evex(0x660f3850) }
    PACKED [OUT_V, RM_V] {
        Vcvtudq2ps evex(0xf20f7a), Vcvtqq2pd evex(0xf30fe6).w(),  Vcvtuqq2pd evex(0xf30f7a).w(),
        Vcvttps2udq evex(0x0f78),  Vcvttpd2qq evex(0x660f7a).w(), Vcvttpd2uqq evex(0x660f78).w(),
    }
}
