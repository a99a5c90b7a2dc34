//! Integer arithmetic and control flow.

use super::fields::*;

crate::row::rows! {
    Pure {
        MOV "mov %0, %1" 0x4600 [out(ANY0_OR_SP), ANY3_OR_SP];
        MOV_IMM "mov.w %0, #%1" 0xf04f_0000 [out(RD), MODIFIED]
            | "movw %0, #%1" 0xf240_0000 [RD, IMM16]
            | "mov%s %0, #%1" 0x2000 [LOW8, IMM8];
        MOVW "movw %0, #%1" 0xf240_0000 [out(RD), IMM16];
        MOVT "movt %0, #%1" 0xf2c0_0000 [inout(RD), IMM16];
        MVN "mvn.w %0, %1%2" 0xea6f_0000 [out(RD), RM, SHIFT]
            | "mvn%s %0, %1" 0x43c0 [LOW0, LOW3, ZERO];
        MVN_IMM "mvn %0, #%1" 0xf06f_0000 [out(RD), MODIFIED];
        ADR "adr.w %0, %1" 0xf20f_0000 [out(RD), AHEAD12];
        ADD_PC "add %0, pc" 0x4478 [inout(ANY0)];

        // Arithmetic and logic, on a shifted register or a constant.
        ADD "add.w %0, %1, %2%3" 0xeb00_0000 [out(RD), RN, RM, SHIFT]
            | "add %0, %2" 0x4400 [ANY0_OR_SP, same(0), ANY3, ZERO]
            | "add %0, %1" 0x4400 [ANY0, ANY3, same(0), ZERO]
            | "add%s %0, %1, %2" 0x1800 [LOW0, LOW3, LOW6, ZERO];
        ADD_SP "add %0, sp, %0" 0x4468 [inout(ANY0)];
        ADD_IMM "add.w %0, %1, #%2" 0xf100_0000 [out(RD), BASE, MODIFIED]
            | "addw %0, %1, #%2" 0xf200_0000 [RD, BASE, IMM12]
            | "add%s %0, #%2" 0x3000 [LOW8, same(0), IMM8]
            | "add%s %0, %1, #%2" 0x1c00 [LOW0, LOW3, IMM3]
            | "add %0, sp, #%2" 0xa800 [LOW8, ONLY_SP, WORDS8];
        SUB "sub.w %0, %1, %2%3" 0xeba0_0000 [out(RD), RN, RM, SHIFT]
            | "sub%s %0, %1, %2" 0x1a00 [LOW0, LOW3, LOW6, ZERO];
        SUB_IMM "sub.w %0, %1, #%2" 0xf1a0_0000 [out(RD), BASE, MODIFIED]
            | "subw %0, %1, #%2" 0xf2a0_0000 [RD, BASE, IMM12]
            | "sub%s %0, #%2" 0x3800 [LOW8, same(0), IMM8]
            | "sub%s %0, %1, #%2" 0x1e00 [LOW0, LOW3, IMM3];
        POP_BYTES "addw sp, sp, #%0" 0xf20d_0d00 [IMM12]
            | "add sp, #%0" 0xb000 [WORDS7];
        PUSH_BYTES "subw sp, sp, #%0" 0xf2ad_0d00 [IMM12]
            | "sub sp, #%0" 0xb080 [WORDS7];
        RSB "rsb %0, %1, %2%3" 0xebc0_0000 [out(RD), RN, RM, SHIFT];
        RSB_IMM "rsb.w %0, %1, #%2" 0xf1c0_0000 [out(RD), RN, MODIFIED]
            | "rsb%s %0, %1, #0" 0x4240 [LOW0, LOW3, ZERO];
        AND "and.w %0, %1, %2%3" 0xea00_0000 [out(RD), RN, RM, SHIFT]
            | "and%s %0, %2" 0x4000 [LOW0, same(0), LOW3, ZERO]
            | "and%s %0, %1" 0x4000 [LOW0, LOW3, same(0), ZERO];
        AND_IMM "and %0, %1, #%2" 0xf000_0000 [out(RD), RN, MODIFIED];
        ORR "orr.w %0, %1, %2%3" 0xea40_0000 [out(RD), RN, RM, SHIFT]
            | "orr%s %0, %2" 0x4300 [LOW0, same(0), LOW3, ZERO]
            | "orr%s %0, %1" 0x4300 [LOW0, LOW3, same(0), ZERO];
        ORR_IMM "orr %0, %1, #%2" 0xf040_0000 [out(RD), RN, MODIFIED];
        EOR "eor.w %0, %1, %2%3" 0xea80_0000 [out(RD), RN, RM, SHIFT]
            | "eor%s %0, %2" 0x4040 [LOW0, same(0), LOW3, ZERO]
            | "eor%s %0, %1" 0x4040 [LOW0, LOW3, same(0), ZERO];
        EOR_IMM "eor %0, %1, #%2" 0xf080_0000 [out(RD), RN, MODIFIED];
        BIC "bic.w %0, %1, %2%3" 0xea20_0000 [out(RD), RN, RM, SHIFT]
            | "bic%s %0, %2" 0x4380 [LOW0, same(0), LOW3, ZERO];
        BIC_IMM "bic %0, %1, #%2" 0xf020_0000 [out(RD), RN, MODIFIED];
        ORN "orn %0, %1, %2%3" 0xea60_0000 [out(RD), RN, RM, SHIFT];
        ORN_IMM "orn %0, %1, #%2" 0xf060_0000 [out(RD), RN, MODIFIED];

        // A shift by a register takes its low byte, and does not wrap at 32.
        LSL "lsl.w %0, %1, %2" 0xfa00_f000 [out(RD), RN, RM]
            | "lsl%s %0, %2" 0x4080 [LOW0, same(0), LOW3];
        LSL_IMM "lsl.w %0, %1, #%2" 0xea4f_0000 [out(RD), RM, AMOUNT]
            | "lsl%s %0, %1, #%2" 0x0000 [LOW0, LOW3, SHORT_AMOUNT];
        LSR "lsr.w %0, %1, %2" 0xfa20_f000 [out(RD), RN, RM]
            | "lsr%s %0, %2" 0x40c0 [LOW0, same(0), LOW3];
        LSR_IMM "lsr.w %0, %1, #%2" 0xea4f_0010 [out(RD), RM, AMOUNT]
            | "lsr%s %0, %1, #%2" 0x0800 [LOW0, LOW3, SHORT_AMOUNT];
        ASR "asr.w %0, %1, %2" 0xfa40_f000 [out(RD), RN, RM]
            | "asr%s %0, %2" 0x4100 [LOW0, same(0), LOW3];
        ASR_IMM "asr.w %0, %1, #%2" 0xea4f_0020 [out(RD), RM, AMOUNT]
            | "asr%s %0, %1, #%2" 0x1000 [LOW0, LOW3, SHORT_AMOUNT];
        ROR "ror.w %0, %1, %2" 0xfa60_f000 [out(RD), RN, RM]
            | "ror%s %0, %2" 0x41c0 [LOW0, same(0), LOW3];
        ROR_IMM "ror.w %0, %1, #%2" 0xea4f_0030 [out(RD), RM, AMOUNT];

        // Multiplication and division.
        MUL "mul %0, %1, %2" 0xfb00_f000 [out(RD), RN, RM];
        MLA "mla %0, %1, %2, %3" 0xfb00_0000 [out(RD), RN, RM, RT];
        MLS "mls %0, %1, %2, %3" 0xfb00_0010 [out(RD), RN, RM, RT];
        UMULL "umull %0, %1, %2, %3" 0xfba0_0000 [early(RT), out(RD), RN, RM];
        SMULL "smull %0, %1, %2, %3" 0xfb80_0000 [early(RT), out(RD), RN, RM];
        UMLAL "umlal %0, %1, %2, %3" 0xfbe0_0000 [inout(RT), inout(RD), RN, RM];
        SMLAL "smlal %0, %1, %2, %3" 0xfbc0_0000 [inout(RT), inout(RD), RN, RM];
        SSAT "ssat %0, #%1, %2" 0xf300_0000 [out(RD), SIGNED_WIDTH, RN];
        USAT "usat %0, #%1, %2" 0xf380_0000 [out(RD), UNSIGNED_WIDTH, RN];
        /// This and the next six need the DSP extension.
        SMUAD "smuad %0, %1, %2" 0xfb20_f000 [out(RD), RN, RM];
        SMLAD "smlad %0, %1, %2, %3" 0xfb20_0000 [out(RD), RN, RM, RT];
        SMLALD "smlald %0, %1, %2, %3" 0xfbc0_00c0 [inout(RT), inout(RD), RN, RM];
        SXTB16 "sxtb16 %0, %1" 0xfa2f_f080 [out(RD), RM];
        SXTB16_ODD "sxtb16 %0, %1, ror #8" 0xfa2f_f090 [out(RD), RM];
        UXTB16 "uxtb16 %0, %1" 0xfa3f_f080 [out(RD), RM];
        UXTB16_ODD "uxtb16 %0, %1, ror #8" 0xfa3f_f090 [out(RD), RM];
        UDIV "udiv %0, %1, %2" 0xfbb0_f0f0 [out(RD), RN, RM];
        SDIV "sdiv %0, %1, %2" 0xfb90_f0f0 [out(RD), RN, RM];

        // Bits and bytes. The reversals and the count name their source twice.
        UXTB "uxtb.w %0, %1" 0xfa5f_f080 [out(RD), RM]
            | "uxtb %0, %1" 0xb2c0 [LOW0, LOW3];
        UXTH "uxth.w %0, %1" 0xfa1f_f080 [out(RD), RM]
            | "uxth %0, %1" 0xb280 [LOW0, LOW3];
        SXTB "sxtb.w %0, %1" 0xfa4f_f080 [out(RD), RM]
            | "sxtb %0, %1" 0xb240 [LOW0, LOW3];
        SXTH "sxth.w %0, %1" 0xfa0f_f080 [out(RD), RM]
            | "sxth %0, %1" 0xb200 [LOW0, LOW3];
        CLZ "clz %0, %1" 0xfab0_f080 [out(RD), RN_AND_RM];
        RBIT "rbit %0, %1" 0xfa90_f0a0 [out(RD), RN_AND_RM];
        REV "rev.w %0, %1" 0xfa90_f080 [out(RD), RN_AND_RM]
            | "rev %0, %1" 0xba00 [LOW0, LOW3];
        REV16 "rev16.w %0, %1" 0xfa90_f090 [out(RD), RN_AND_RM]
            | "rev16 %0, %1" 0xba40 [LOW0, LOW3];
        UBFX "ubfx %0, %1, %2" 0xf3c0_0000 [out(RD), RN, EXTRACTED];
        SBFX "sbfx %0, %1, %2" 0xf340_0000 [out(RD), RN, EXTRACTED];
        BFI "bfi %0, %1, %2" 0xf360_0000 [inout(RD), RN, INSERTED];
        BFC "bfc %0, %1" 0xf36f_0000 [inout(RD), INSERTED];
    }

    SetsFlags {
        CMP "cmp.w %0, %1%2" 0xebb0_0f00 [RN, RM, SHIFT]
            | "cmp %0, %1" 0x4280 [LOW0, LOW3, ZERO]
            | "cmp %0, %1" 0x4500 [HIGH0, ANY3, ZERO]
            | "cmp %0, %1" 0x4500 [ANY0, HIGH3, ZERO];
        CMP_IMM "cmp.w %0, #%1" 0xf1b0_0f00 [RN, MODIFIED]
            | "cmp %0, #%1" 0x2800 [LOW8, IMM8];
        CMN_IMM "cmn.w %0, #%1" 0xf110_0f00 [RN, MODIFIED];
        TST "tst.w %0, %1%2" 0xea10_0f00 [RN, RM, SHIFT]
            | "tst %0, %1" 0x4200 [LOW0, LOW3, ZERO];
        TST_IMM "tst.w %0, #%1" 0xf010_0f00 [RN, MODIFIED];
        ADDS "adds.w %0, %1, %2" 0xeb10_0000 [out(RD), RN, RM]
            | "adds %0, %1, %2" 0x1800 [LOW0, LOW3, LOW6];
        ORRS "orrs.w %0, %1, %2" 0xea50_0000 [out(RD), RN, RM];
        SUBS "subs.w %0, %1, %2" 0xebb0_0000 [out(RD), RN, RM]
            | "subs %0, %1, %2" 0x1a00 [LOW0, LOW3, LOW6];
        SUBS_IMM "subs.w %0, %1, #%2" 0xf1b0_0000 [out(RD), RN, MODIFIED]
            | "subs %0, #%2" 0x3800 [LOW8, same(0), IMM8]
            | "subs %0, %1, #%2" 0x1e00 [LOW0, LOW3, IMM3];
    }

    ReadsFlags {
        ADC "adc.w %0, %1, %2" 0xeb40_0000 [out(RD), RN, RM];
        SBC "sbc.w %0, %1, %2" 0xeb60_0000 [out(RD), RN, RM];
        SBCS "sbcs.w %0, %1, %2" 0xeb70_0000 [out(RD), RN, RM]
            | "sbcs %0, %2" 0x4180 [LOW0, same(0), LOW3];
        /// Armv8.1-M only, as are the next two.
        CSEL "csel %0, %1, %2, %3" 0xea50_8000 [out(RD), RN, RM, condition(&[(4, 4)])];
        CSEL_ZERO "csel %0, %1, zr, %2" 0xea50_800f [out(RD), RN, condition(&[(4, 4)])];
        CSET "cset %0, %1" 0xea5f_900f [out(RD), inverted_condition(&[(4, 4)])];
        IT "it%0" 0xbf00 [IT_BLOCK];
        B_IF "b%0.w %1" 0xf000_8000 [condition(&[(22, 4)]), TARGET20]
            | "b%0 %1" 0xd000 [condition(&[(8, 4)]), TARGET8];
    }

    Control {
        B "b.w %0" 0xf000_9000 [TARGET24]
            | "b %0" 0xe000 [TARGET11];
        BL "bl %0" 0xf000_d000 [TARGET24];
        BX "bx %0" 0x4700 [ANY3];
        BLX "blx %0" 0x4780 [ANY3];
        CBZ "cbz %0, %1" 0xb100 [LOW0, AHEAD6];
        CBNZ "cbnz %0, %1" 0xb900 [LOW0, AHEAD6];
        /// Jumps to four bytes after its own start, plus the register.
        JUMP_AHEAD "add pc, %0" 0x4487 [ANY3];
        UDF "udf #%0" 0xde00 [IMM8];
        NOP "nop" 0xbf00 [];
        /// Where an indirect call may land. It is a no-op on processors that do not check.
        BTI "bti" 0xf3af_800f [];
        DMB "dmb sy" 0xf3bf_8f5f [];

        // Masking interrupts, on M-profile cores.
        READ_PRIMASK "mrs %0, primask" 0xf3ef_8010 [out(RD)];
        WRITE_PRIMASK "msr primask, %0" 0xf380_8810 [RN];
        CPSID "cpsid i" 0xb672 [];
    }
}
