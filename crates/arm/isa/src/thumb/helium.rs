//! Helium (MVE), the vector unit of Armv8.1-M. Memory accesses fault unless aligned to their element.

use super::fields::*;

crate::row::rows! {
    Pure {
        // The second operand is a core register, the same in every lane.
        VADD_R "vadd.i%0 %1, %2, %3" 0xee01_0f40 [SIZE20, out(QD), QN, RM];
        VSUB_R "vsub.i%0 %1, %2, %3" 0xee01_1f40 [SIZE20, out(QD), QN, RM];
        VMUL_R "vmul.i%0 %1, %2, %3" 0xee01_1e60 [SIZE20, out(QD), QN, RM] on Multiplier;
        VQDMULH_S_R "vqdmulh.s%0 %1, %2, %3" 0xee01_0e60 [SIZE20, out(QD), QN, RM] on Multiplier;
        VQRDMULH_S_R "vqrdmulh.s%0 %1, %2, %3" 0xfe01_0e60 [SIZE20, out(QD), QN, RM] on Multiplier;
        VQADD_S_R "vqadd.s%0 %1, %2, %3" 0xee00_0f60 [SIZE20, out(QD), QN, RM];
        VQADD_U_R "vqadd.u%0 %1, %2, %3" 0xfe00_0f60 [SIZE20, out(QD), QN, RM];
        VQSUB_S_R "vqsub.s%0 %1, %2, %3" 0xee00_1f60 [SIZE20, out(QD), QN, RM];
        VQSUB_U_R "vqsub.u%0 %1, %2, %3" 0xfe00_1f60 [SIZE20, out(QD), QN, RM];
        VHADD_S_R "vhadd.s%0 %1, %2, %3" 0xee00_0f40 [SIZE20, out(QD), QN, RM];
        VHADD_U_R "vhadd.u%0 %1, %2, %3" 0xfe00_0f40 [SIZE20, out(QD), QN, RM];
        VADD_F_R "vadd.f%0 %1, %2, %3" 0xee30_0f40 [HALF28, out(QD), QN, RM] on Multiplier;
        VSUB_F_R "vsub.f%0 %1, %2, %3" 0xee30_1f40 [HALF28, out(QD), QN, RM] on Multiplier;
        VMUL_F_R "vmul.f%0 %1, %2, %3" 0xee31_0e60 [HALF28, out(QD), QN, RM] on Multiplier;
        /// `d + n * r`
        VMLA_R "vmla.i%0 %1, %2, %3" 0xee01_0e40 [SIZE20, inout(QD), QN, RM] on Multiplier;
        /// `d * n + r`
        VMLAS_R "vmlas.i%0 %1, %2, %3" 0xee01_1e40 [SIZE20, inout(QD), QN, RM] on Multiplier;
        VFMA_F_R "vfma.f%0 %1, %2, %3" 0xee31_0e40 [HALF28, inout(QD), QN, RM] on Multiplier;
        VCADD_F "vcadd.f%0 %1, %2, %3, #%4" 0xfc80_0840 [SINGLE20, early(QD), QN, QM, ODD_TURN] on Multiplier;
        VCMUL "vcmul.f%0 %1, %2, %3, #%4" 0xee30_0e00 [SINGLE28, early(QD), QN, QM, SPLIT_TURN] on Multiplier;
        /// With singles, the sum must be in neither factor's register.
        VCMLA "vcmla.f%0 %1, %2, %3, #%4" 0xfc20_0840 [SINGLE20, inout(QD), QN, QM, TURN] on Multiplier;
        VFMAS_F_R "vfmas.f%0 %1, %2, %3" 0xee31_1e40 [HALF28, inout(QD), QN, RM] on Multiplier;
        VSHL_S_R "vshl.s%0 %1, %2" 0xee31_1e60 [SIZE18, inout(QD), RM];
        VSHL_U_R "vshl.u%0 %1, %2" 0xfe31_1e60 [SIZE18, inout(QD), RM];
        VRSHL_S_R "vrshl.s%0 %1, %2" 0xee33_1e60 [SIZE18, inout(QD), RM];
        /// Reverses as many low bits of each lane as the register says.
        VBRSR "vbrsr.%0 %1, %2, %3" 0xfe01_1e60 [SIZE20, out(QD), QN, RM];
        /// Counts up from the register, and leaves the next number in it.
        VIDUP "vidup.u%0 %1, %2, #%3" 0xee01_0f6e [SIZE20, out(QD), inout(EVEN_RN), INDEX_STEP];
        VMULH_S "vmulh.s%0 %1, %2, %3" 0xee01_0e01 [SIZE20, out(QD), QN, QM] on Multiplier;
        VMULH_U "vmulh.u%0 %1, %2, %3" 0xfe01_0e01 [SIZE20, out(QD), QN, QM] on Multiplier;

        // Widening reads the bottom (even) or top (odd) lanes, and narrowing writes them. The size is the narrow one.
        VMOVLB_S "vmovlb.s%0 %1, %2" 0xeea0_0f40 [SIZE_BYTES_TO_16, out(QD), QM];
        VMOVLB_U "vmovlb.u%0 %1, %2" 0xfea0_0f40 [SIZE_BYTES_TO_16, out(QD), QM];
        VMOVLT_S "vmovlt.s%0 %1, %2" 0xeea0_1f40 [SIZE_BYTES_TO_16, out(QD), QM];
        VMOVLT_U "vmovlt.u%0 %1, %2" 0xfea0_1f40 [SIZE_BYTES_TO_16, out(QD), QM];
        VSHLLB_S "vshllb.s%0 %1, %2, #%3" 0xeea0_0f40 [SIZE_TO_16, out(QD), QM, LEFT_NOT_ZERO];
        VSHLLB_U "vshllb.u%0 %1, %2, #%3" 0xfea0_0f40 [SIZE_TO_16, out(QD), QM, LEFT_NOT_ZERO];
        VSHLLT_S "vshllt.s%0 %1, %2, #%3" 0xeea0_1f40 [SIZE_TO_16, out(QD), QM, LEFT_NOT_ZERO];
        VSHLLT_U "vshllt.u%0 %1, %2, #%3" 0xfea0_1f40 [SIZE_TO_16, out(QD), QM, LEFT_NOT_ZERO];
        VMULLB_S "vmullb.s%0 %1, %2, %3" 0xee01_0e00 [SIZE20_TO_16, out(QD), QN, QM] on Multiplier;
        VMULLB_U "vmullb.u%0 %1, %2, %3" 0xfe01_0e00 [SIZE20_TO_16, out(QD), QN, QM] on Multiplier;
        VMULLT_S "vmullt.s%0 %1, %2, %3" 0xee01_1e00 [SIZE20_TO_16, out(QD), QN, QM] on Multiplier;
        VMULLT_U "vmullt.u%0 %1, %2, %3" 0xfe01_1e00 [SIZE20_TO_16, out(QD), QN, QM] on Multiplier;
        VMOVNB "vmovnb.i%w %1, %2" 0xfe31_0e81 [SIZE18_TO_16, inout(QD), QM];
        VMOVNT "vmovnt.i%w %1, %2" 0xfe31_1e81 [SIZE18_TO_16, inout(QD), QM];
        VQMOVNB_S "vqmovnb.s%w %1, %2" 0xee33_0e01 [SIZE18_TO_16, inout(QD), QM];
        VQMOVNT_S "vqmovnt.s%w %1, %2" 0xee33_1e01 [SIZE18_TO_16, inout(QD), QM];
        VQMOVNB_U "vqmovnb.u%w %1, %2" 0xfe33_0e01 [SIZE18_TO_16, inout(QD), QM];
        VQMOVNT_U "vqmovnt.u%w %1, %2" 0xfe33_1e01 [SIZE18_TO_16, inout(QD), QM];
        VQMOVUNB_S "vqmovunb.s%w %1, %2" 0xee31_0e81 [SIZE18_TO_16, inout(QD), QM];
        VQMOVUNT_S "vqmovunt.s%w %1, %2" 0xee31_1e81 [SIZE18_TO_16, inout(QD), QM];
        VSHRNB "vshrnb.i%w %1, %2, #%3" 0xee80_0fc1 [SIZE_TO_16, inout(QD), QM, RIGHT];
        VSHRNT "vshrnt.i%w %1, %2, #%3" 0xee80_1fc1 [SIZE_TO_16, inout(QD), QM, RIGHT];
        VRSHRNB "vrshrnb.i%w %1, %2, #%3" 0xfe80_0fc1 [SIZE_TO_16, inout(QD), QM, RIGHT];
        VRSHRNT "vrshrnt.i%w %1, %2, #%3" 0xfe80_1fc1 [SIZE_TO_16, inout(QD), QM, RIGHT];
        VCVTN_TO_S "vcvtn.s%0.f%0 %1, %2" 0xffb3_0140 [SIZE18_FROM_16, out(QD), QM] on Multiplier;
        VCVTN_TO_U "vcvtn.u%0.f%0 %1, %2" 0xffb3_01c0 [SIZE18_FROM_16, out(QD), QM] on Multiplier;
        VCVTM_TO_S "vcvtm.s%0.f%0 %1, %2" 0xffb3_0340 [SIZE18_FROM_16, out(QD), QM] on Multiplier;
        VCVTM_TO_U "vcvtm.u%0.f%0 %1, %2" 0xffb3_03c0 [SIZE18_FROM_16, out(QD), QM] on Multiplier;
        VCVTB_TO_F32 "vcvtb.f32.f16 %0, %1" 0xfe3f_0e01 [out(QD), QM] on Multiplier;
        VCVTB_TO_F16 "vcvtb.f16.f32 %0, %1" 0xee3f_0e01 [inout(QD), QM] on Multiplier;
        VCVTT_TO_F32 "vcvtt.f32.f16 %0, %1" 0xfe3f_1e01 [out(QD), QM] on Multiplier;
        VCVTT_TO_F16 "vcvtt.f16.f32 %0, %1" 0xee3f_1e01 [inout(QD), QM] on Multiplier;

        // Across the lanes, into a core register.
        VADDV_S "vaddv.s%0 %1, %2" 0xeef1_0f00 [SIZE18, out(EVEN_RT), QM];
        VADDV_U "vaddv.u%0 %1, %2" 0xfef1_0f00 [SIZE18, out(EVEN_RT), QM];
        VMINV_S "vminv.s%0 %1, %2" 0xeee2_0f80 [SIZE18, inout(RT), QM];
        VMINV_U "vminv.u%0 %1, %2" 0xfee2_0f80 [SIZE18, inout(RT), QM];
        VMAXV_S "vmaxv.s%0 %1, %2" 0xeee2_0f00 [SIZE18, inout(RT), QM];
        VMAXV_U "vmaxv.u%0 %1, %2" 0xfee2_0f00 [SIZE18, inout(RT), QM];
        VMINNMV_F "vminnmv.f%0 %1, %2" 0xeeee_0f80 [HALF28, inout(RT), QM] on Multiplier;
        VMAXNMV_F "vmaxnmv.f%0 %1, %2" 0xeeee_0f00 [HALF28, inout(RT), QM] on Multiplier;
        VMINNMAV_F "vminnmav.f%0 %1, %2" 0xeeec_0f80 [HALF28, inout(RT), QM] on Multiplier;
        VMAXNMAV_F "vmaxnmav.f%0 %1, %2" 0xeeec_0f00 [HALF28, inout(RT), QM] on Multiplier;
        VMLAV_S "vmlav.s%0 %1, %2, %3" 0xeef0_0e00 [SIZE_OF_DOT, out(EVEN_RT), QN, QM] on Multiplier;
        VMLAV_U "vmlav.u%0 %1, %2, %3" 0xfef0_0e00 [SIZE_OF_DOT, out(EVEN_RT), QN, QM] on Multiplier;
        VADDVA_U "vaddva.u%0 %1, %2" 0xfef1_0f20 [SIZE18, inout(EVEN_RT), QM];
        VMLAVA_S "vmlava.s%0 %1, %2, %3" 0xeef0_0e20 [SIZE_OF_DOT, inout(EVEN_RT), QN, QM] on Multiplier;
        VMLAVA_U "vmlava.u%0 %1, %2, %3" 0xfef0_0e20 [SIZE_OF_DOT, inout(EVEN_RT), QN, QM] on Multiplier;
        VMLALV_S "vmlalv.s%0 %1, %2, %3, %4" 0xee80_0e00 [SIZE_OF_LONG_DOT, out(EVEN_RT), out(ODD_HIGH), QN, QM] on Multiplier;
        VMLALVA_S "vmlalva.s%0 %1, %2, %3, %4" 0xee80_0e20 [SIZE_OF_LONG_DOT, inout(EVEN_RT), inout(ODD_HIGH), QN, QM] on Multiplier;
        VMLALVA_U "vmlalva.u%0 %1, %2, %3, %4" 0xfe80_0e20 [SIZE_OF_LONG_DOT, inout(EVEN_RT), inout(ODD_HIGH), QN, QM] on Multiplier;

        // Single lanes.
        SET_LANE "vmov.%0 %1[%2], %3" 0xee00_0b10 [SIZE_OF_MOVE, inout(QN), LANE_OF_QUAD, RT];
        GET_LANE_U "vmov.u%0 %1, %2[%3]" 0xee90_0b10 [SIZE_OF_NARROW_MOVE, out(RT), QN, LANE_OF_QUAD];
        GET_LANE_S "vmov.s%0 %1, %2[%3]" 0xee10_0b10 [SIZE_OF_NARROW_MOVE, out(RT), QN, LANE_OF_QUAD];

        // The predicate has a bit for each byte. In a VPT block, a compare or `vctp` also clears the bits that were clear.
        VCMP "vcmp.%2, %3, %4" 0xfe01_0f00 [SIZE20, out(P0), INT_TEST, QN, QM];
        VCMP_R "vcmp.%2, %3, %4" 0xfe01_0f40 [SIZE20, out(P0), INT_TEST_R, QN, RM];
        VCMP_ZERO "vcmp.%2, %3, zr" 0xfe01_0f4f [SIZE20, out(P0), INT_TEST_R, QN];
        VCMP_F "vcmp.%2, %3, %4" 0xee31_0f00 [HALF28, out(P0), FLOAT_TEST, QN, QM];
        VCMP_F_R "vcmp.%2, %3, %4" 0xee31_0f40 [HALF28, out(P0), FLOAT_TEST_R, QN, RM];
        VCMP_F_ZERO "vcmp.%2, %3, zr" 0xee31_0f4f [HALF28, out(P0), FLOAT_TEST_R, QN];
        VCTP "vctp.%0 %2" 0xf000_e801 [SIZE20_TO_64, out(P0), RN];
        VPNOT "vpnot" 0xfe31_0f4d [inout(P0)];
        VPSEL "vpsel %0, %1, %2" 0xfe31_0f01 [out(QD), QN, QM, P0];
        GET_P0 "vmrs %0, p0" 0xeefd_0a10 [out(RT), P0];
        SET_P0 "vmsr p0, %1" 0xeeed_0a10 [out(P0), RT];
    }

    Load {
        VLDRB "vldrb.u8 %0, [%1, #%2]" 0xed10_1e00 [out(QD), BASE, BYTE_OFFSET7];
        VLDRB_POST "vldrb.u8 %0, [%1], #%2" 0xec30_1e00 [out(QD), inout(RN), BYTE_OFFSET7];
        VLDRH "vldrh.u16 %0, [%1, #%2]" 0xed10_1e80 [out(QD), BASE, HALF_OFFSET7];
        VLDRH_POST "vldrh.u16 %0, [%1], #%2" 0xec30_1e80 [out(QD), inout(RN), HALF_OFFSET7];
        VLDRW "vldrw.u32 %0, [%1, #%2]" 0xed10_1f00 [out(QD), BASE, WORD_OFFSET7];
        VLDRW_POST "vldrw.u32 %0, [%1], #%2" 0xec30_1f00 [out(QD), inout(RN), WORD_OFFSET7];
        VLDRB_U "vldrb.u%0 %1, [%2, #%3]" 0xfd10_0e00 [SIZE7_FROM_16, out(QD), LOW_BASE, BYTE_OFFSET7];
        VLDRB_U_POST "vldrb.u%0 %1, [%2], #%3" 0xfc30_0e00 [SIZE7_FROM_16, out(QD), inout(LOW_BASE), BYTE_OFFSET7];
        VLDRH_U "vldrh.u32 %0, [%1, #%2]" 0xfd18_0f00 [out(QD), LOW_BASE, HALF_OFFSET7];
        VLDRH_U_POST "vldrh.u32 %0, [%1], #%2" 0xfc38_0f00 [out(QD), inout(LOW_BASE), HALF_OFFSET7];
        VLDRB_S "vldrb.s%0 %1, [%2, #%3]" 0xed10_0e00 [SIZE7_FROM_16, out(QD), LOW_BASE, BYTE_OFFSET7];
        VLDRB_S_POST "vldrb.s%0 %1, [%2], #%3" 0xec30_0e00 [SIZE7_FROM_16, out(QD), inout(LOW_BASE), BYTE_OFFSET7];
        VLDRH_S "vldrh.s32 %0, [%1, #%2]" 0xed18_0f00 [out(QD), LOW_BASE, HALF_OFFSET7];
        VLDRH_S_POST "vldrh.s32 %0, [%1], #%2" 0xec38_0f00 [out(QD), inout(LOW_BASE), HALF_OFFSET7];
        GATHER_B "vldrb.u%0 %1, [%2, %3]" 0xfc90_0e00 [SIZE7, early(QD), RN, QM];
        GATHER_H "vldrh.u%0 %1, [%2, %3]" 0xfc90_0e10 [SIZE7_FROM_16, early(QD), RN, QM];
        GATHER_W "vldrw.u32 %0, [%1, %2]" 0xfc90_0f40 [early(QD), RN, QM];
        GATHER_SB "vldrb.s%0 %1, [%2, %3]" 0xec90_0e00 [SIZE7_FROM_16, early(QD), RN, QM];
        GATHER_SH "vldrh.s32 %0, [%1, %2]" 0xec90_0f10 [early(QD), RN, QM];
        GATHER_H_SCALED "vldrh.u%0 %1, [%2, %3, uxtw #1]" 0xfc90_0e11 [SIZE7_FROM_16, early(QD), RN, QM];
        GATHER_W_SCALED "vldrw.u32 %0, [%1, %2, uxtw #2]" 0xfc90_0f41 [early(QD), RN, QM];
        VLD2_STAGE "vld2%1.%0 {%2}, [%3]" 0xfc90_1e00 [SIZE7, STAGE_OF_2, out(TWO_QUADS), RN, NO_OFFSET];
        VLD2_STAGE_POST "vld2%1.%0 {%2}, [%3]!" 0xfcb0_1e00 [SIZE7, STAGE_OF_2, out(TWO_QUADS), inout(RN)];
        VLD4_STAGE "vld4%1.%0 {%2}, [%3]" 0xfc90_1e01 [SIZE7, STAGE_OF_4, out(FOUR_QUADS), RN, NO_OFFSET];
        VLD4_STAGE_POST "vld4%1.%0 {%2}, [%3]!" 0xfcb0_1e01 [SIZE7, STAGE_OF_4, out(FOUR_QUADS), inout(RN)];
        VLDR_P0 "vldr p0, [%1, #%2]" 0xed50_af80 [out(P0), BASE, WORD_OFFSET7];
    }

    Store {
        VSTRB "vstrb.8 %0, [%1, #%2]" 0xed00_1e00 [QD, BASE, BYTE_OFFSET7];
        VSTRB_POST "vstrb.8 %0, [%1], #%2" 0xec20_1e00 [QD, inout(RN), BYTE_OFFSET7];
        VSTRH "vstrh.16 %0, [%1, #%2]" 0xed00_1e80 [QD, BASE, HALF_OFFSET7];
        VSTRH_POST "vstrh.16 %0, [%1], #%2" 0xec20_1e80 [QD, inout(RN), HALF_OFFSET7];
        VSTRW "vstrw.32 %0, [%1, #%2]" 0xed00_1f00 [QD, BASE, WORD_OFFSET7];
        VSTRW_POST "vstrw.32 %0, [%1], #%2" 0xec20_1f00 [QD, inout(RN), WORD_OFFSET7];
        VSTRB_NARROW "vstrb.%0 %1, [%2, #%3]" 0xed00_0e00 [SIZE7_FROM_16, QD, LOW_BASE, BYTE_OFFSET7];
        VSTRB_NARROW_POST "vstrb.%0 %1, [%2], #%3" 0xec20_0e00 [SIZE7_FROM_16, QD, inout(LOW_BASE), BYTE_OFFSET7];
        VSTRH_NARROW "vstrh.32 %0, [%1, #%2]" 0xed08_0f00 [QD, LOW_BASE, HALF_OFFSET7];
        VSTRH_NARROW_POST "vstrh.32 %0, [%1], #%2" 0xec28_0f00 [QD, inout(LOW_BASE), HALF_OFFSET7];
        SCATTER_B "vstrb.%0 %1, [%2, %3]" 0xec80_0e00 [SIZE7, QD, RN, QM];
        SCATTER_H "vstrh.%0 %1, [%2, %3]" 0xec80_0e10 [SIZE7_FROM_16, QD, RN, QM];
        SCATTER_W "vstrw.32 %0, [%1, %2]" 0xec80_0f40 [QD, RN, QM];
        SCATTER_H_SCALED "vstrh.%0 %1, [%2, %3, uxtw #1]" 0xec80_0e11 [SIZE7_FROM_16, QD, RN, QM];
        SCATTER_W_SCALED "vstrw.32 %0, [%1, %2, uxtw #2]" 0xec80_0f41 [QD, RN, QM];
        VST2_STAGE "vst2%1.%0 {%2}, [%3]" 0xfc80_1e00 [SIZE7, STAGE_OF_2, TWO_QUADS, RN, NO_OFFSET];
        VST2_STAGE_POST "vst2%1.%0 {%2}, [%3]!" 0xfca0_1e00 [SIZE7, STAGE_OF_2, TWO_QUADS, inout(RN)];
        VST4_STAGE "vst4%1.%0 {%2}, [%3]" 0xfc80_1e01 [SIZE7, STAGE_OF_4, FOUR_QUADS, RN, NO_OFFSET];
        VST4_STAGE_POST "vst4%1.%0 {%2}, [%3]!" 0xfca0_1e01 [SIZE7, STAGE_OF_4, FOUR_QUADS, inout(RN)];
        VSTR_P0 "vstr p0, [%1, #%2]" 0xed40_af80 [P0, BASE, WORD_OFFSET7];
    }

    Control {
        VPST "vps%0" 0xfe31_0f4d [VPT_LENGTH];
        // Each is a compare and a `vpst` in one.
        VPT "vp%1.%2, %3, %4" 0xfe01_0f00 [SIZE20, VPT_LENGTH, INT_TEST, QN, QM];
        VPT_R "vp%1.%2, %3, %4" 0xfe01_0f40 [SIZE20, VPT_LENGTH, INT_TEST_R, QN, RM];
        VPT_ZERO "vp%1.%2, %3, zr" 0xfe01_0f4f [SIZE20, VPT_LENGTH, INT_TEST_R, QN];
        VPT_F "vp%1.%2, %3, %4" 0xee31_0f00 [HALF28, VPT_LENGTH, FLOAT_TEST, QN, QM];
        VPT_F_R "vp%1.%2, %3, %4" 0xee31_0f40 [HALF28, VPT_LENGTH, FLOAT_TEST_R, QN, RM];
        VPT_F_ZERO "vp%1.%2, %3, zr" 0xee31_0f4f [HALF28, VPT_LENGTH, FLOAT_TEST_R, QN];

        // Low-overhead loops count in `lr`: iterations, or with tail predication the lanes still to do.
        DLS "dls lr, %0" 0xf040_e001 [RN];
        DLSTP "dlstp.%0 lr, %1" 0xf000_e001 [SIZE20_TO_64, RN];
        LE "le lr, %0" 0xf00f_c001 [LOOP_START];
        LETP "letp lr, %0" 0xf01f_c001 [LOOP_START];
    }
}
