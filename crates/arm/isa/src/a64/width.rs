//! NEON's long and narrowing forms. The size is that of the narrow lanes, and each has a form for either half.
//!
//! Writing the lower half clears the upper; writing the upper keeps the lower.

use super::fields::*;

crate::row::rows! {
    Pure {
        VMOVL_S "sxtl %1, %2" 0x0f00_a400 [BYTES19, out(WIDE_D), LOW_N]
            | "sxtl2 %1, %2" 0x4f00_a400 [BYTES19, out(WIDE_D), HIGH_N];
        VSHLL_S "sshll %1, %2, #%3" 0x0f00_a400 [IMPLIED_TO_32, out(WIDE_D), LOW_N, LEFT_NOT_ZERO]
            | "sshll2 %1, %2, #%3" 0x4f00_a400 [IMPLIED_TO_32, out(WIDE_D), HIGH_N, LEFT_NOT_ZERO];
        VADDL_S "saddl %1, %2, %3" 0x0e20_0000 [TO_32, out(WIDE_D), LOW_N, LOW_M]
            | "saddl2 %1, %2, %3" 0x4e20_0000 [TO_32, out(WIDE_D), HIGH_N, HIGH_M];
        VADDW_S "saddw %1, %2, %3" 0x0e20_1000 [TO_32, out(WIDE_D), WIDE_N, LOW_M]
            | "saddw2 %1, %2, %3" 0x4e20_1000 [TO_32, out(WIDE_D), WIDE_N, HIGH_M];
        VSUBL_S "ssubl %1, %2, %3" 0x0e20_2000 [TO_32, out(WIDE_D), LOW_N, LOW_M]
            | "ssubl2 %1, %2, %3" 0x4e20_2000 [TO_32, out(WIDE_D), HIGH_N, HIGH_M];
        VSUBW_S "ssubw %1, %2, %3" 0x0e20_3000 [TO_32, out(WIDE_D), WIDE_N, LOW_M]
            | "ssubw2 %1, %2, %3" 0x4e20_3000 [TO_32, out(WIDE_D), WIDE_N, HIGH_M];
        VMLAL_S "smlal %1, %2, %3" 0x0e20_8000 [TO_32, inout(WIDE_D), LOW_N, LOW_M]
            | "smlal2 %1, %2, %3" 0x4e20_8000 [TO_32, inout(WIDE_D), HIGH_N, HIGH_M] on Multiplier;
        VMLSL_S "smlsl %1, %2, %3" 0x0e20_a000 [TO_32, inout(WIDE_D), LOW_N, LOW_M]
            | "smlsl2 %1, %2, %3" 0x4e20_a000 [TO_32, inout(WIDE_D), HIGH_N, HIGH_M] on Multiplier;
        VMULL_S "smull %1, %2, %3" 0x0e20_c000 [TO_32, out(WIDE_D), LOW_N, LOW_M]
            | "smull2 %1, %2, %3" 0x4e20_c000 [TO_32, out(WIDE_D), HIGH_N, HIGH_M] on Multiplier;
        VPADDL_S "saddlp %1, %2" 0x4e20_2800 [TO_32, out(WIDE_D), VN];

        VMOVL_U "uxtl %1, %2" 0x2f00_a400 [BYTES19, out(WIDE_D), LOW_N]
            | "uxtl2 %1, %2" 0x6f00_a400 [BYTES19, out(WIDE_D), HIGH_N];
        VSHLL_U "ushll %1, %2, #%3" 0x2f00_a400 [IMPLIED_TO_32, out(WIDE_D), LOW_N, LEFT_NOT_ZERO]
            | "ushll2 %1, %2, #%3" 0x6f00_a400 [IMPLIED_TO_32, out(WIDE_D), HIGH_N, LEFT_NOT_ZERO];
        VADDL_U "uaddl %1, %2, %3" 0x2e20_0000 [TO_32, out(WIDE_D), LOW_N, LOW_M]
            | "uaddl2 %1, %2, %3" 0x6e20_0000 [TO_32, out(WIDE_D), HIGH_N, HIGH_M];
        VADDW_U "uaddw %1, %2, %3" 0x2e20_1000 [TO_32, out(WIDE_D), WIDE_N, LOW_M]
            | "uaddw2 %1, %2, %3" 0x6e20_1000 [TO_32, out(WIDE_D), WIDE_N, HIGH_M];
        VSUBL_U "usubl %1, %2, %3" 0x2e20_2000 [TO_32, out(WIDE_D), LOW_N, LOW_M]
            | "usubl2 %1, %2, %3" 0x6e20_2000 [TO_32, out(WIDE_D), HIGH_N, HIGH_M];
        VSUBW_U "usubw %1, %2, %3" 0x2e20_3000 [TO_32, out(WIDE_D), WIDE_N, LOW_M]
            | "usubw2 %1, %2, %3" 0x6e20_3000 [TO_32, out(WIDE_D), WIDE_N, HIGH_M];
        VMLAL_U "umlal %1, %2, %3" 0x2e20_8000 [TO_32, inout(WIDE_D), LOW_N, LOW_M]
            | "umlal2 %1, %2, %3" 0x6e20_8000 [TO_32, inout(WIDE_D), HIGH_N, HIGH_M] on Multiplier;
        VMLSL_U "umlsl %1, %2, %3" 0x2e20_a000 [TO_32, inout(WIDE_D), LOW_N, LOW_M]
            | "umlsl2 %1, %2, %3" 0x6e20_a000 [TO_32, inout(WIDE_D), HIGH_N, HIGH_M] on Multiplier;
        VMULL_U "umull %1, %2, %3" 0x2e20_c000 [TO_32, out(WIDE_D), LOW_N, LOW_M]
            | "umull2 %1, %2, %3" 0x6e20_c000 [TO_32, out(WIDE_D), HIGH_N, HIGH_M] on Multiplier;
        VPADDL_U "uaddlp %1, %2" 0x6e20_2800 [TO_32, out(WIDE_D), VN];

        VMOVN "xtn %1, %2" 0x0e21_2800 [TO_32, out(LOW_D), WIDE_N]
            | "xtn2 %1, %2" 0x4e21_2800 [TO_32, out(HIGH_D), WIDE_N];
        VQMOVN_S "sqxtn %1, %2" 0x0e21_4800 [TO_32, out(LOW_D), WIDE_N]
            | "sqxtn2 %1, %2" 0x4e21_4800 [TO_32, out(HIGH_D), WIDE_N];
        VQMOVN_U "uqxtn %1, %2" 0x2e21_4800 [TO_32, out(LOW_D), WIDE_N]
            | "uqxtn2 %1, %2" 0x6e21_4800 [TO_32, out(HIGH_D), WIDE_N];
        VQMOVUN_S "sqxtun %1, %2" 0x2e21_2800 [TO_32, out(LOW_D), WIDE_N]
            | "sqxtun2 %1, %2" 0x6e21_2800 [TO_32, out(HIGH_D), WIDE_N];
        VSHRN "shrn %1, %2, #%3" 0x0f00_8400 [IMPLIED_TO_32, out(LOW_D), WIDE_N, RIGHT]
            | "shrn2 %1, %2, #%3" 0x4f00_8400 [IMPLIED_TO_32, out(HIGH_D), WIDE_N, RIGHT];
        VQSHRN_S "sqshrn %1, %2, #%3" 0x0f00_9400 [IMPLIED_TO_32, out(LOW_D), WIDE_N, RIGHT]
            | "sqshrn2 %1, %2, #%3" 0x4f00_9400 [IMPLIED_TO_32, out(HIGH_D), WIDE_N, RIGHT];
        VQSHRUN_S "sqshrun %1, %2, #%3" 0x2f00_8400 [IMPLIED_TO_32, out(LOW_D), WIDE_N, RIGHT]
            | "sqshrun2 %1, %2, #%3" 0x6f00_8400 [IMPLIED_TO_32, out(HIGH_D), WIDE_N, RIGHT];
        VRSHRN "rshrn %1, %2, #%3" 0x0f00_8c00 [IMPLIED_TO_32, out(LOW_D), WIDE_N, RIGHT]
            | "rshrn2 %1, %2, #%3" 0x4f00_8c00 [IMPLIED_TO_32, out(HIGH_D), WIDE_N, RIGHT];

        VCVT_TO_F32 "fcvtl %0, %1" 0x0e21_7800 [out(whole::<32>(D)), low::<16>(N)]
            | "fcvtl2 %0, %1" 0x4e21_7800 [out(whole::<32>(D)), high::<16>(N)] on Multiplier;
        VCVT_TO_F64 "fcvtl %0, %1" 0x0e61_7800 [out(whole::<64>(D)), low::<32>(N)]
            | "fcvtl2 %0, %1" 0x4e61_7800 [out(whole::<64>(D)), high::<32>(N)] on Multiplier;
        VCVT_TO_F16 "fcvtn %0, %1" 0x0e21_6800 [out(low::<16>(D)), whole::<32>(N)]
            | "fcvtn2 %0, %1" 0x4e21_6800 [out(high::<16>(D)), whole::<32>(N)] on Multiplier;
        VCVT_FROM_F64 "fcvtn %0, %1" 0x0e61_6800 [out(low::<32>(D)), whole::<64>(N)]
            | "fcvtn2 %0, %1" 0x4e61_6800 [out(high::<32>(D)), whole::<64>(N)] on Multiplier;
    }
}
