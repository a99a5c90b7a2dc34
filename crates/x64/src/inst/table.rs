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
        Mul legacy(0xf7).digit(4).commutes(),      ImulWide legacy(0xf7).digit(5).commutes(),
    }
    WIDE_INT [IN_RAX, IN_RDX, RM_G, OUT_RAX, OUT_RDX] { Div legacy(0xf7).digit(6), Idiv legacy(0xf7).digit(7) }
    DWORD [IN_RAX, OUT_RDX] { Cdq legacy(0x99) }
    QWORD [IN_RAX, OUT_RDX] { Cqo legacy(0x99) }
    WIDE_INT [OUT_G, MEM_G] { Lea legacy(0x8d) }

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
    PACKED [OUT_V, RM_V] { Vmovups vex(0x0f10) }
    PACKED [MEM_V, IN_V] { VmovupsStore vex(0x0f11) }
    XMM [OUT_V, input(Field::Rm, Kind::IntOf(4))] { Vmovd vex(0x660f6e) }
    XMM [OUT_V, input(Field::RmReg, Kind::IntOf(8))] { Vmovq vex(0x660f6e).w() }
    XMM [OUT_V, rm_x(8)] { VmovqLow vex(0xf30f7e) }
    XMM [output(Field::Rm, Kind::IntOf(4)), IN_V] { VmovdOut vex(0x660f7e) }
    XMM [output(Field::RmReg, Kind::IntOf(8)), IN_V] { VmovqOut vex(0x660f7e).w() }
    XMM [input(Field::Mem, Kind::Xmm(8)), IN_V] { VmovqStore vex(0x660fd6) }
    XMM [OUT_V, repeat(Field::Vvvv, Kind::Vector), repeat(Field::RmReg, Kind::Vector)] { VpxorZero vex(0x660fef) }
    PACKED [OUT_V, repeat(Field::Vvvv, Kind::Vector), repeat(Field::RmReg, Kind::Vector)] { VpcmpeqdOnes vex(0x660f76) }
    PACKED [OUT_V, VVVV, MEM_V] { Vpmaskmovd vex(0x660f388c), Vpmaskmovq vex(0x660f388c).w() }
    PACKED [MEM_V, VVVV, IN_V] { VpmaskmovdStore vex(0x660f388e), VpmaskmovqStore vex(0x660f388e).w() }
    PACKED [UPDATE_V, input(Field::VectorMem, Kind::Xmm(4)), VVVV] { Vpgatherdd vex(0x660f3890) }
    PACKED [UPDATE_V, input(Field::VectorMem, Kind::Xmm(8)), VVVV] { Vpgatherqq vex(0x660f3891).w() }

    // Lanes to and from scalars.
    PACKED [OUT_V, rm_x(1)] { Vpbroadcastb vex(0x660f3878) }
    PACKED [OUT_V, rm_x(2)] { Vpbroadcastw vex(0x660f3879) }
    PACKED [OUT_V, rm_x(4)] { Vbroadcastss vex(0x660f3818) }
    PACKED [OUT_V, rm_x(8)] { Vpbroadcastq vex(0x660f3859) }
    YMM [OUT_V, input(Field::Mem, Kind::Xmm(16))] { Vbroadcasti128 vex(0x660f385a) }
    XMM [OUT_V, VVVV, input(Field::Rm, Kind::Lane(1)), IMM8] { Vpinsrb vex(0x660f3a20) }
    XMM [OUT_V, VVVV, input(Field::Rm, Kind::Lane(2)), IMM8] { Vpinsrw vex(0x660fc4) }
    XMM [OUT_V, VVVV, input(Field::Rm, Kind::Lane(4)), IMM8] { Vpinsrd vex(0x660f3a22) }
    XMM [OUT_V, VVVV, input(Field::Rm, Kind::IntOf(8)), IMM8] { Vpinsrq vex(0x660f3a22).w() }
    XMM [OUT_V, VVVV, input(Field::RmReg, Kind::Vector), IMM8] { Vinsertps vex(0x660f3a21) }
    XMM [output(Field::Rm, Kind::Lane(1)), IN_V, IMM8] { Vpextrb vex(0x660f3a14) }
    XMM [output(Field::Rm, Kind::Lane(2)), IN_V, IMM8] { Vpextrw vex(0x660f3a15) }
    XMM [output(Field::Rm, Kind::Lane(4)), IN_V, IMM8] { Vpextrd vex(0x660f3a16) }
    XMM [output(Field::Rm, Kind::IntOf(8)), IN_V, IMM8] { Vpextrq vex(0x660f3a16).w() }
    YMM [OUT_V, VVVV, rm_x(16), IMM8] { Vinserti128 vex(0x660f3a38) }
    YMM [output(Field::Rm, Kind::Xmm(16)), IN_V, IMM8] { Vextracti128 vex(0x660f3a39) }
    PACKED [output(Field::Reg, Kind::IntOf(4)), input(Field::RmReg, Kind::Vector)] {
        Vpmovmskb vex(0x660fd7), Vmovmskps vex(0x0f50),   Vmovmskpd vex(0x660f50),
    }
    PACKED [IN_V, RM_V] { Vptest vex(0x660f3817), Vtestps vex(0x660f380e) }

    // Vector integer arithmetic.
    PACKED [OUT_V, VVVV, RM_V] {
        Vpaddb vex(0x660ffc).commutes(),      Vpaddw vex(0x660ffd).commutes(),
        Vpaddd vex(0x660ffe).commutes(),      Vpaddq vex(0x660fd4).commutes(),
        Vpsubb vex(0x660ff8),                 Vpsubw vex(0x660ff9),
        Vpsubd vex(0x660ffa),                 Vpsubq vex(0x660ffb),
        Vpaddsb vex(0x660fec).commutes(),     Vpaddsw vex(0x660fed).commutes(),
        Vpaddusb vex(0x660fdc).commutes(),    Vpaddusw vex(0x660fdd).commutes(),
        Vpsubsb vex(0x660fe8),                Vpsubsw vex(0x660fe9),
        Vpsubusb vex(0x660fd8),               Vpsubusw vex(0x660fd9),
        Vpavgb vex(0x660fe0).commutes(),      Vpavgw vex(0x660fe3).commutes(),
        Vphaddw vex(0x660f3801),              Vphaddd vex(0x660f3802),
        Vpmullw vex(0x660fd5).commutes(),     Vpmulld vex(0x660f3840).commutes(),
        Vpmulhw vex(0x660fe5).commutes(),     Vpmulhuw vex(0x660fe4).commutes(),
        Vpmuldq vex(0x660f3828).commutes(),   Vpmuludq vex(0x660ff4).commutes(),
        Vpmulhrsw vex(0x660f380b).commutes(), Vpmaddwd vex(0x660ff5).commutes(),
        Vpmaddubsw vex(0x660f3804),           Vpsadbw vex(0x660ff6).commutes(),
        Vpminsb vex(0x660f3838).commutes(),   Vpmaxsb vex(0x660f383c).commutes(),
        Vpminsw vex(0x660fea).commutes(),     Vpmaxsw vex(0x660fee).commutes(),
        Vpminsd vex(0x660f3839).commutes(),   Vpmaxsd vex(0x660f383d).commutes(),
        Vpminub vex(0x660fda).commutes(),     Vpmaxub vex(0x660fde).commutes(),
        Vpminuw vex(0x660f383a).commutes(),   Vpmaxuw vex(0x660f383e).commutes(),
        Vpminud vex(0x660f383b).commutes(),   Vpmaxud vex(0x660f383f).commutes(),
        Vpcmpeqb vex(0x660f74).commutes(),    Vpcmpeqw vex(0x660f75).commutes(),
        Vpcmpeqd vex(0x660f76).commutes(),    Vpcmpeqq vex(0x660f3829).commutes(),
        Vpcmpgtb vex(0x660f64),               Vpcmpgtw vex(0x660f65),
        Vpcmpgtd vex(0x660f66),               Vpcmpgtq vex(0x660f3837),
    }
    PACKED [OUT_V, RM_V] { Vpabsb vex(0x660f381c), Vpabsw vex(0x660f381d), Vpabsd vex(0x660f381e) }

    // Vector bits and shifts.
    PACKED [OUT_V, VVVV, RM_V] {
        Vpand vex(0x660fdb).commutes(), Vpor vex(0x660feb).commutes(),  Vpxor vex(0x660fef).commutes(),
        Vpandn vex(0x660fdf),           Vpsllvd vex(0x660f3847),        Vpsllvq vex(0x660f3847).w(),
        Vpsrlvd vex(0x660f3845),        Vpsrlvq vex(0x660f3845).w(),    Vpsravd vex(0x660f3846),
    }
    PACKED [OUT_V, VVVV, rm_x(16)] {
        Vpsllw vex(0x660ff1), Vpslld vex(0x660ff2),
        Vpsllq vex(0x660ff3), Vpsrlw vex(0x660fd1),
        Vpsrld vex(0x660fd2), Vpsrlq vex(0x660fd3),
        Vpsraw vex(0x660fe1), Vpsrad vex(0x660fe2),
    }
    PACKED [output(Field::Vvvv, Kind::Vector), input(Field::RmReg, Kind::Vector), IMM8] {
        VpsllwImm vex(0x660f71).digit(6), VpslldImm vex(0x660f72).digit(6), VpsllqImm vex(0x660f73).digit(6),
        VpsrlwImm vex(0x660f71).digit(2), VpsrldImm vex(0x660f72).digit(2), VpsrlqImm vex(0x660f73).digit(2),
        VpsrawImm vex(0x660f71).digit(4), VpsradImm vex(0x660f72).digit(4), Vpsrldq vex(0x660f73).digit(3),
    }
    PACKED [OUT_V, VVVV, RM_V, input(Field::Is4, Kind::Vector)] {
        Vpblendvb vex(0x660f3a4c), Vblendvps vex(0x660f3a4a), Vblendvpd vex(0x660f3a4b),
    }

    // Rearranging lanes. Only the `vperm` and `vpmov` rows cross the middle of a `ymm` register.
    PACKED [OUT_V, VVVV, RM_V] {
        Vpunpcklbw vex(0x660f60),  Vpunpckhbw vex(0x660f68),
        Vpunpcklwd vex(0x660f61),  Vpunpckhwd vex(0x660f69),
        Vpunpckldq vex(0x660f62),  Vpunpckhdq vex(0x660f6a),
        Vpunpcklqdq vex(0x660f6c), Vpunpckhqdq vex(0x660f6d),
        Vpacksswb vex(0x660f63),   Vpackssdw vex(0x660f6b),
        Vpackuswb vex(0x660f67),   Vpackusdw vex(0x660f382b),
        Vpshufb vex(0x660f3800),   Vpermilps vex(0x660f380c),
    }
    PACKED [OUT_V, VVVV, RM_V, IMM8] {
        Vshufps vex(0x0fc6),      Vpalignr vex(0x660f3a0f),
        Vpblendw vex(0x660f3a0e), Vpblendd vex(0x660f3a02),
    }
    PACKED [OUT_V, RM_V, IMM8] { Vpshufd vex(0x660f70) }
    YMM [OUT_V, RM_V, IMM8] { Vpermq vex(0x660f3a00).w() }
    YMM [OUT_V, VVVV, RM_V] { Vpermd vex(0x660f3836) }
    YMM [OUT_V, VVVV, RM_V, IMM8] { Vperm2i128 vex(0x660f3a46) }
    PACKED [OUT_V, rm_part(2)] {
        Vpmovsxbw vex(0x660f3820), Vpmovsxwd vex(0x660f3823), Vpmovsxdq vex(0x660f3825),
        Vpmovzxbw vex(0x660f3830), Vpmovzxwd vex(0x660f3833), Vpmovzxdq vex(0x660f3835),
    }
    PACKED [OUT_V, rm_part(4)] {
        Vpmovsxbd vex(0x660f3821), Vpmovsxwq vex(0x660f3824),
        Vpmovzxbd vex(0x660f3831), Vpmovzxwq vex(0x660f3834),
    }
    PACKED [OUT_V, rm_part(8)] { Vpmovsxbq vex(0x660f3822), Vpmovzxbq vex(0x660f3832) }

    // Float arithmetic.
    PACKED [OUT_V, VVVV, RM_V] {
        Vaddps vex(0x0f58).commutes(),   Vsubps vex(0x0f5c),              Vmulps vex(0x0f59).commutes(),
        Vdivps vex(0x0f5e),              Vminps vex(0x0f5d),              Vmaxps vex(0x0f5f),
        Vaddpd vex(0x660f58).commutes(), Vsubpd vex(0x660f5c),            Vmulpd vex(0x660f59).commutes(),
        Vdivpd vex(0x660f5e),            Vminpd vex(0x660f5d),            Vmaxpd vex(0x660f5f),
    }
    XMM [OUT_V, VVVV, rm_x(4)] {
        Vaddss vex(0xf30f58).commutes(), Vsubss vex(0xf30f5c),            Vmulss vex(0xf30f59).commutes(),
        Vdivss vex(0xf30f5e),            Vminss vex(0xf30f5d),            Vmaxss vex(0xf30f5f),
        Vsqrtss vex(0xf30f51),
    }
    XMM [OUT_V, VVVV, rm_x(8)] {
        Vaddsd vex(0xf20f58).commutes(), Vsubsd vex(0xf20f5c),            Vmulsd vex(0xf20f59).commutes(),
        Vdivsd vex(0xf20f5e),            Vminsd vex(0xf20f5d),            Vmaxsd vex(0xf20f5f),
        Vsqrtsd vex(0xf20f51),
    }
    PACKED [OUT_V, RM_V] { Vsqrtps vex(0x0f51), Vsqrtpd vex(0x660f51) }
    PACKED [OUT_V, RM_V, IMM8] { Vroundps vex(0x660f3a08), Vroundpd vex(0x660f3a09) }
    PACKED [OUT_V, VVVV, RM_V, IMM8] { Vcmpps vex(0x0fc2), Vcmppd vex(0x660fc2) }
    XMM [OUT_V, VVVV, rm_x(4), IMM8] { Vroundss vex(0x660f3a0a), Vcmpss vex(0xf30fc2) }
    XMM [OUT_V, VVVV, rm_x(8), IMM8] { Vroundsd vex(0x660f3a0b), Vcmpsd vex(0xf20fc2) }
    XMM [IN_V, rm_x(4)] { Vucomiss vex(0x0f2e) }
    XMM [IN_V, rm_x(8)] { Vucomisd vex(0x660f2e) }

    // Fused multiply-add. The digits say which operands are multiplied, then which is added.
    PACKED [UPDATE_V, VVVV, RM_V] {
        Vfmadd132ps vex(0x660f3898),  Vfmadd213ps vex(0x660f38a8),  Vfmadd231ps vex(0x660f38b8),
        Vfmsub132ps vex(0x660f389a),  Vfmsub213ps vex(0x660f38aa),  Vfmsub231ps vex(0x660f38ba),
        Vfnmadd132ps vex(0x660f389c), Vfnmadd213ps vex(0x660f38ac), Vfnmadd231ps vex(0x660f38bc),
    }
    PACKED [UPDATE_V, VVVV, RM_V] {
        Vfmadd132pd vex(0x660f3898).w(),  Vfmadd213pd vex(0x660f38a8).w(),  Vfmadd231pd vex(0x660f38b8).w(),
        Vfmsub132pd vex(0x660f389a).w(),  Vfmsub213pd vex(0x660f38aa).w(),  Vfmsub231pd vex(0x660f38ba).w(),
        Vfnmadd132pd vex(0x660f389c).w(), Vfnmadd213pd vex(0x660f38ac).w(), Vfnmadd231pd vex(0x660f38bc).w(),
    }
    XMM [UPDATE_V, VVVV, rm_x(4)] {
        Vfmadd132ss vex(0x660f3899),  Vfmadd213ss vex(0x660f38a9),  Vfmadd231ss vex(0x660f38b9),
        Vfmsub132ss vex(0x660f389b),  Vfmsub213ss vex(0x660f38ab),  Vfmsub231ss vex(0x660f38bb),
        Vfnmadd132ss vex(0x660f389d), Vfnmadd213ss vex(0x660f38ad), Vfnmadd231ss vex(0x660f38bd),
    }
    XMM [UPDATE_V, VVVV, rm_x(8)] {
        Vfmadd132sd vex(0x660f3899).w(),  Vfmadd213sd vex(0x660f38a9).w(),  Vfmadd231sd vex(0x660f38b9).w(),
        Vfmsub132sd vex(0x660f389b).w(),  Vfmsub213sd vex(0x660f38ab).w(),  Vfmsub231sd vex(0x660f38bb).w(),
        Vfnmadd132sd vex(0x660f389d).w(), Vfnmadd213sd vex(0x660f38ad).w(), Vfnmadd231sd vex(0x660f38bd).w(),
    }

    // Conversions.
    PACKED [OUT_V, RM_V] { Vcvtdq2ps vex(0x0f5b), Vcvttps2dq vex(0xf30f5b), Vcvtps2dq vex(0x660f5b) }
    PACKED [OUT_V, rm_part(2)] { Vcvtps2pd vex(0x0f5a), Vcvtdq2pd vex(0xf30fe6), Vcvtph2ps vex(0x660f3813) }
    PACKED [OUT_X, RM_V] { Vcvtpd2ps vex(0x660f5a), Vcvttpd2dq vex(0x660fe6) }
    PACKED [output(Field::Rm, Kind::Part(2)), IN_V, IMM8] { Vcvtps2ph vex(0x660f3a1d) }
    XMM [OUT_V, VVVV, rm_x(4)] { Vcvtss2sd vex(0xf30f5a) }
    XMM [OUT_V, VVVV, rm_x(8)] { Vcvtsd2ss vex(0xf20f5a) }
    WIDE_INT [OUT_X, VVVV_X, RM_G] { Vcvtsi2ss vex(0xf30f2a), Vcvtsi2sd vex(0xf20f2a) }
    WIDE_INT [OUT_G, rm_x(4)] { Vcvttss2si vex(0xf30f2c) }
    WIDE_INT [OUT_G, rm_x(8)] { Vcvttsd2si vex(0xf20f2c) }
}
