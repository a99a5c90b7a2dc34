//! NEON, the vector unit of Armv7-A. Memory accesses take any alignment but no offset.

use super::fields::*;

crate::row::rows! {
    Pure {
        // Compares give all ones or zero in each lane.
        VCEQ "vceq.i%0 %1, %2, %3" 0xff00_0850 [SIZE20, out(QD), QN, QM];
        VCGT_S "vcgt.s%0 %1, %2, %3" 0xef00_0340 [SIZE20, out(QD), QN, QM];
        VCGT_U "vcgt.u%0 %1, %2, %3" 0xff00_0340 [SIZE20, out(QD), QN, QM];
        VCGE_S "vcge.s%0 %1, %2, %3" 0xef00_0350 [SIZE20, out(QD), QN, QM];
        VCGE_U "vcge.u%0 %1, %2, %3" 0xff00_0350 [SIZE20, out(QD), QN, QM];
        VCEQ_F "vceq.f%0 %1, %2, %3" 0xef00_0e40 [HALF20, out(QD), QN, QM] on Multiplier;
        VCGT_F "vcgt.f%0 %1, %2, %3" 0xff20_0e40 [HALF20, out(QD), QN, QM] on Multiplier;
        VCGE_F "vcge.f%0 %1, %2, %3" 0xff00_0e40 [HALF20, out(QD), QN, QM] on Multiplier;
        VMIN_F "vmin.f%0 %1, %2, %3" 0xef20_0f40 [HALF20, out(QD), QN, QM] on Multiplier;
        VMAX_F "vmax.f%0 %1, %2, %3" 0xef00_0f40 [HALF20, out(QD), QN, QM] on Multiplier;
        VRSQRTS_F "vrsqrts.f%0 %1, %2, %3" 0xef20_0f50 [HALF20, out(QD), QN, QM] on Multiplier;
        VTST "vtst.%0 %1, %2, %3" 0xef00_0850 [SIZE20, out(QD), QN, QM];
        VRSQRTE_F "vrsqrte.f%0 %1, %2" 0xffb3_05c0 [SIZE18_FROM_16, out(QD), QM] on Multiplier;

        // Selects, which overwrite the mask, the value where it is clear, and the value where it is set.
        VBSL "vbsl %0, %1, %2" 0xff10_0150 [inout(QD), QN, QM];
        VBIT "vbit %0, %1, %2" 0xff20_0150 [inout(QD), QN, QM];
        VBIF "vbif %0, %1, %2" 0xff30_0150 [inout(QD), QN, QM];

        // Accumulating.
        VMLA "vmla.i%0 %1, %2, %3" 0xef00_0940 [SIZE20, inout(QD), QN, QM] on Multiplier;
        VMLS "vmls.i%0 %1, %2, %3" 0xff00_0940 [SIZE20, inout(QD), QN, QM] on Multiplier;
        VSRA_S "vsra.s%0 %1, %2, #%3" 0xef80_0150 [SIZE_TO_64, inout(QD), QM, RIGHT];
        VSRA_U "vsra.u%0 %1, %2, #%3" 0xff80_0150 [SIZE_TO_64, inout(QD), QM, RIGHT];
        VCNT "vcnt.8 %0, %1" 0xffb0_0540 [out(QD), QM];
        VPADDL_S "vpaddl.s%0 %1, %2" 0xffb0_0240 [SIZE18, out(QD), QM];
        VPADDL_U "vpaddl.u%0 %1, %2" 0xffb0_02c0 [SIZE18, out(QD), QM];
        VPADD "vpadd.i%0 %1, %2, %3" 0xef00_0b10 [SIZE20, out(DD), DN, DM];
        VPMIN_S "vpmin.s%0 %1, %2, %3" 0xef00_0a10 [SIZE20, out(DD), DN, DM];
        VPMIN_U "vpmin.u%0 %1, %2, %3" 0xff00_0a10 [SIZE20, out(DD), DN, DM];
        VPMAX_S "vpmax.s%0 %1, %2, %3" 0xef00_0a00 [SIZE20, out(DD), DN, DM];
        VPMAX_U "vpmax.u%0 %1, %2, %3" 0xff00_0a00 [SIZE20, out(DD), DN, DM];

        // Widening reads a D register, and narrowing writes one. The size is the narrow one.
        VMOVL_S "vmovl.s%0 %1, %2" 0xef80_0a10 [SIZE_BYTES, out(QD), DM];
        VMOVL_U "vmovl.u%0 %1, %2" 0xff80_0a10 [SIZE_BYTES, out(QD), DM];
        VSHLL_S "vshll.s%0 %1, %2, #%3" 0xef80_0a10 [SIZE_TO_32, out(QD), DM, LEFT_NOT_ZERO];
        VSHLL_U "vshll.u%0 %1, %2, #%3" 0xff80_0a10 [SIZE_TO_32, out(QD), DM, LEFT_NOT_ZERO];
        VADDL_S "vaddl.s%0 %1, %2, %3" 0xef80_0000 [SIZE20, out(QD), DN, DM];
        VADDL_U "vaddl.u%0 %1, %2, %3" 0xff80_0000 [SIZE20, out(QD), DN, DM];
        VSUBL_S "vsubl.s%0 %1, %2, %3" 0xef80_0200 [SIZE20, out(QD), DN, DM];
        VSUBL_U "vsubl.u%0 %1, %2, %3" 0xff80_0200 [SIZE20, out(QD), DN, DM];
        VMULL_S "vmull.s%0 %1, %2, %3" 0xef80_0c00 [SIZE20, out(QD), DN, DM] on Multiplier;
        VMULL_U "vmull.u%0 %1, %2, %3" 0xff80_0c00 [SIZE20, out(QD), DN, DM] on Multiplier;
        VADDW_S "vaddw.s%0 %1, %2, %3" 0xef80_0100 [SIZE20, out(QD), QN, DM];
        VADDW_U "vaddw.u%0 %1, %2, %3" 0xff80_0100 [SIZE20, out(QD), QN, DM];
        VSUBW_S "vsubw.s%0 %1, %2, %3" 0xef80_0300 [SIZE20, out(QD), QN, DM];
        VSUBW_U "vsubw.u%0 %1, %2, %3" 0xff80_0300 [SIZE20, out(QD), QN, DM];
        VMLAL_S "vmlal.s%0 %1, %2, %3" 0xef80_0800 [SIZE20, inout(QD), DN, DM] on Multiplier;
        VMLAL_U "vmlal.u%0 %1, %2, %3" 0xff80_0800 [SIZE20, inout(QD), DN, DM] on Multiplier;
        VMLSL_S "vmlsl.s%0 %1, %2, %3" 0xef80_0a00 [SIZE20, inout(QD), DN, DM] on Multiplier;
        VMLSL_U "vmlsl.u%0 %1, %2, %3" 0xff80_0a00 [SIZE20, inout(QD), DN, DM] on Multiplier;
        VMOVN "vmovn.i%w %1, %2" 0xffb2_0200 [SIZE18, out(DD), QM];
        VQMOVN_S "vqmovn.s%w %1, %2" 0xffb2_0280 [SIZE18, out(DD), QM];
        VQMOVN_U "vqmovn.u%w %1, %2" 0xffb2_02c0 [SIZE18, out(DD), QM];
        VQMOVUN_S "vqmovun.s%w %1, %2" 0xffb2_0240 [SIZE18, out(DD), QM];
        VSHRN "vshrn.i%w %1, %2, #%3" 0xef80_0810 [SIZE_TO_32, out(DD), QM, RIGHT];
        VQSHRN_S "vqshrn.s%w %1, %2, #%3" 0xef80_0910 [SIZE_TO_32, out(DD), QM, RIGHT];
        VQSHRUN_S "vqshrun.s%w %1, %2, #%3" 0xff80_0810 [SIZE_TO_32, out(DD), QM, RIGHT];
        VRSHRN "vrshrn.i%w %1, %2, #%3" 0xef80_0850 [SIZE_TO_32, out(DD), QM, RIGHT];
        VCVT_TO_F32 "vcvt.f32.f16 %0, %1" 0xffb6_0700 [out(QD), DM] on Multiplier;
        VCVT_TO_F16 "vcvt.f16.f32 %0, %1" 0xffb6_0600 [out(DD), QM] on Multiplier;

        // Multiplies by one lane.
        VMUL_LANE "vmul.i%0 %1, %2, %3[%4]" 0xff80_0840 [SIZE20_FROM_16, out(QD), QN, DM_OF_LANE, LANE_TO_MULTIPLY] on Multiplier;
        VMUL_F_LANE "vmul.f%0 %1, %2, %3[%4]" 0xff80_0940 [SIZE20_FROM_16, out(QD), QN, DM_OF_LANE, LANE_TO_MULTIPLY] on Multiplier;
        VMLA_F_LANE "vmla.f%0 %1, %2, %3[%4]" 0xff80_0140 [SIZE20_FROM_16, inout(QD), QN, DM_OF_LANE, LANE_TO_MULTIPLY] on Multiplier;

        // Moving lanes. A zip or unzip rewrites both of its registers.
        VEXT "vext.8 %0, %1, %2, #%3" 0xefb0_0040 [out(QD), QN, QM, BYTE_POSITION];
        VTBL "vtbl.8 %0, {%1}, %2" 0xffb0_0900 [out(DD), QN_HALVES, DM];
        VTBX "vtbx.8 %0, {%1}, %2" 0xffb0_0940 [inout(DD), QN_HALVES, DM];
        VZIP "vzip.%0 %1, %2" 0xffb2_01c0 [SIZE18, inout(QD), inout(QM)];
        VUZP "vuzp.%0 %1, %2" 0xffb2_0140 [SIZE18, inout(QD), inout(QM)];
        VDUP_LANE "vdup.%0 %1, %2[%3]" 0xffb0_0c40 [SIZE_TO_32, out(QD), DM, LANE_TO_REPEAT];
        SET_D_LANE "vmov.%0 %1[%2], %3" 0xee00_0b10 [SIZE_OF_MOVE, inout(DN), LANE_OF_DOUBLE, RT];
        GET_D_WORD "vmov.32 %0, %1[%2]" 0xee10_0b10 [out(RT), DN, number(unsigned::<1>, &[(21, 1)])];
        GET_D_LANE_U "vmov.u%0 %1, %2[%3]" 0xee90_0b10 [SIZE_OF_NARROW_MOVE, out(RT), DN, LANE_OF_DOUBLE];
        GET_D_LANE_S "vmov.s%0 %1, %2[%3]" 0xee10_0b10 [SIZE_OF_NARROW_MOVE, out(RT), DN, LANE_OF_DOUBLE];
    }

    Load {
        VLD1 "vld1.8 {%0}, [%1]" 0xf920_0a0f [out(QD_HALVES), BASE, NO_OFFSET];
        VLD1_POST "vld1.8 {%0}, [%1]!" 0xf920_0a0d [out(QD_HALVES), inout(RN)];
        VLD1_STEP "vld1.8 {%0}, [%1], %2" 0xf920_0a00 [out(QD_HALVES), inout(RN), RM];
        VLD1_TWO "vld1.8 {%0}, [%1]" 0xf920_020f [out(double_list::<4, 1>()), BASE, NO_OFFSET];
        VLD1_TWO_POST "vld1.8 {%0}, [%1]!" 0xf920_020d [out(double_list::<4, 1>()), inout(RN)];
        VLD1_D "vld1.8 {%0}, [%1]" 0xf920_070f [out(DD), BASE, NO_OFFSET];
        VLD1_D_POST "vld1.8 {%0}, [%1]!" 0xf920_070d [out(DD), inout(RN)];
        VLD1_LANE "vld1.%0 {%1[%2]}, [%3]" 0xf9a0_000f [SIZE10, inout(DD), LANE_IN_MEMORY, BASE, NO_OFFSET];
        VLD1_LANE_POST "vld1.%0 {%1[%2]}, [%3]!" 0xf9a0_000d [SIZE10, inout(DD), LANE_IN_MEMORY, inout(RN)];
        VLD1_DUP "vld1.%0 {%1}, [%2]" 0xf9a0_0c2f [SIZE6, out(QD_ALL_LANES), BASE, NO_OFFSET];
        VLD1_DUP_POST "vld1.%0 {%1}, [%2]!" 0xf9a0_0c2d [SIZE6, out(QD_ALL_LANES), inout(RN)];
        VLD2 "vld2.%0 {%1}, [%2]" 0xf920_030f [SIZE6, out(double_list::<4, 1>()), BASE, NO_OFFSET];
        VLD2_POST "vld2.%0 {%1}, [%2]!" 0xf920_030d [SIZE6, out(double_list::<4, 1>()), inout(RN)];
        VLD3 "vld3.%0 {%1}, [%2]" 0xf920_050f [SIZE6, out(double_list::<3, 2>()), BASE, NO_OFFSET];
        VLD3_POST "vld3.%0 {%1}, [%2]!" 0xf920_050d [SIZE6, out(double_list::<3, 2>()), inout(RN)];
        VLD4 "vld4.%0 {%1}, [%2]" 0xf920_010f [SIZE6, out(double_list::<4, 2>()), BASE, NO_OFFSET];
        VLD4_POST "vld4.%0 {%1}, [%2]!" 0xf920_010d [SIZE6, out(double_list::<4, 2>()), inout(RN)];
    }

    Store {
        VST1 "vst1.8 {%0}, [%1]" 0xf900_0a0f [QD_HALVES, BASE, NO_OFFSET];
        VST1_POST "vst1.8 {%0}, [%1]!" 0xf900_0a0d [QD_HALVES, inout(RN)];
        VST1_STEP "vst1.8 {%0}, [%1], %2" 0xf900_0a00 [QD_HALVES, inout(RN), RM];
        VST1_TWO "vst1.8 {%0}, [%1]" 0xf900_020f [double_list::<4, 1>(), BASE, NO_OFFSET];
        VST1_TWO_POST "vst1.8 {%0}, [%1]!" 0xf900_020d [double_list::<4, 1>(), inout(RN)];
        VST1_D "vst1.8 {%0}, [%1]" 0xf900_070f [DD, BASE, NO_OFFSET];
        VST1_D_POST "vst1.8 {%0}, [%1]!" 0xf900_070d [DD, inout(RN)];
        VST1_LANE "vst1.%0 {%1[%2]}, [%3]" 0xf980_000f [SIZE10, DD, LANE_IN_MEMORY, BASE, NO_OFFSET];
        VST1_LANE_POST "vst1.%0 {%1[%2]}, [%3]!" 0xf980_000d [SIZE10, DD, LANE_IN_MEMORY, inout(RN)];
        VST2 "vst2.%0 {%1}, [%2]" 0xf900_030f [SIZE6, double_list::<4, 1>(), BASE, NO_OFFSET];
        VST2_POST "vst2.%0 {%1}, [%2]!" 0xf900_030d [SIZE6, double_list::<4, 1>(), inout(RN)];
        VST3 "vst3.%0 {%1}, [%2]" 0xf900_050f [SIZE6, double_list::<3, 2>(), BASE, NO_OFFSET];
        VST3_POST "vst3.%0 {%1}, [%2]!" 0xf900_050d [SIZE6, double_list::<3, 2>(), inout(RN)];
        VST4 "vst4.%0 {%1}, [%2]" 0xf900_010f [SIZE6, double_list::<4, 2>(), BASE, NO_OFFSET];
        VST4_POST "vst4.%0 {%1}, [%2]!" 0xf900_010d [SIZE6, double_list::<4, 2>(), inout(RN)];
    }
}
