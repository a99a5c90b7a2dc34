//! NEON on whole registers.

use super::fields::*;

crate::row::rows! {
    Pure {
        VMOV "mov %0, %1" 0x4ea0_1c00 [out(BD), BN_AND_BM];
        VAND "and %0, %1, %2" 0x4e20_1c00 [out(BD), BN, BM];
        VBIC "bic %0, %1, %2" 0x4e60_1c00 [out(BD), BN, BM];
        VORR "orr %0, %1, %2" 0x4ea0_1c00 [out(BD), BN, BM];
        VORN "orn %0, %1, %2" 0x4ee0_1c00 [out(BD), BN, BM];
        VEOR "eor %0, %1, %2" 0x6e20_1c00 [out(BD), BN, BM];
        VBSL "bsl %0, %1, %2" 0x6e60_1c00 [inout(BD), BN, BM];
        VBIT "bit %0, %1, %2" 0x6ea0_1c00 [inout(BD), BN, BM];
        VBIF "bif %0, %1, %2" 0x6ee0_1c00 [inout(BD), BN, BM];
        VMVN "mvn %0, %1" 0x6e20_5800 [out(BD), BN];
        VCNT "cnt %0, %1" 0x4e20_5800 [out(BD), BN];
        VRBIT "rbit %0, %1" 0x6e60_5800 [out(BD), BN];
        VREV16 "rev16 %0, %1" 0x4e20_1800 [out(BD), BN];
        VMOV_IMM "movi %1, #%2" 0x4f00_0400 [IMPLIED_TO_32, out(VD), LANE_CONSTANT];
        VMVN_IMM "mvni %1, #%2" 0x6f00_0400 [IMPLIED_16_OR_32, out(VD), LANE_CONSTANT];
        VMOV_F32_IMM "fmov %0, #%1" 0x4f00_f400 [out(whole::<32>(D)), LANE_FLOAT] on Multiplier;

        // Integers. Compares give all ones or zero in each lane.
        VADD "add %1, %2, %3" 0x4e20_8400 [TO_64, out(VD), VN, VM];
        VSUB "sub %1, %2, %3" 0x6e20_8400 [TO_64, out(VD), VN, VM];
        VMUL "mul %1, %2, %3" 0x4e20_9c00 [TO_32, out(VD), VN, VM] on Multiplier;
        VQRDMULH_S "sqrdmulh %1, %2, %3" 0x6e20_b400 [FROM_16_TO_32, out(VD), VN, VM] on Multiplier;
        VQDMULH_S "sqdmulh %1, %2, %3" 0x4e20_b400 [FROM_16_TO_32, out(VD), VN, VM] on Multiplier;
        VPADD "addp %1, %2, %3" 0x4e20_bc00 [TO_64, out(VD), VN, VM];
        VPMAX_U "umaxp %1, %2, %3" 0x6e20_a400 [TO_32, out(VD), VN, VM];
        VRHADD_U "urhadd %1, %2, %3" 0x6e20_1400 [TO_32, out(VD), VN, VM];
        VCEQ "cmeq %1, %2, %3" 0x6e20_8c00 [TO_64, out(VD), VN, VM];
        VTST "cmtst %1, %2, %3" 0x4e20_8c00 [TO_64, out(VD), VN, VM];
        VCGT_S "cmgt %1, %2, %3" 0x4e20_3400 [TO_64, out(VD), VN, VM];
        VCGT_U "cmhi %1, %2, %3" 0x6e20_3400 [TO_64, out(VD), VN, VM];
        VCGE_S "cmge %1, %2, %3" 0x4e20_3c00 [TO_64, out(VD), VN, VM];
        VCGE_U "cmhs %1, %2, %3" 0x6e20_3c00 [TO_64, out(VD), VN, VM];
        VQADD_S "sqadd %1, %2, %3" 0x4e20_0c00 [TO_64, out(VD), VN, VM];
        VQADD_U "uqadd %1, %2, %3" 0x6e20_0c00 [TO_64, out(VD), VN, VM];
        VQSUB_S "sqsub %1, %2, %3" 0x4e20_2c00 [TO_64, out(VD), VN, VM];
        VQSUB_U "uqsub %1, %2, %3" 0x6e20_2c00 [TO_64, out(VD), VN, VM];
        VSHL_S "sshl %1, %2, %3" 0x4e20_4400 [TO_64, out(VD), VN, VM];
        VSHL_U "ushl %1, %2, %3" 0x6e20_4400 [TO_64, out(VD), VN, VM];
        VRSHL_S "srshl %1, %2, %3" 0x4e20_5400 [TO_64, out(VD), VN, VM];
        VQSHL_S "sqshl %1, %2, %3" 0x4e20_4c00 [TO_64, out(VD), VN, VM];
        VMAX_S "smax %1, %2, %3" 0x4e20_6400 [TO_32, out(VD), VN, VM];
        VMAX_U "umax %1, %2, %3" 0x6e20_6400 [TO_32, out(VD), VN, VM];
        VMIN_S "smin %1, %2, %3" 0x4e20_6c00 [TO_32, out(VD), VN, VM];
        VMIN_U "umin %1, %2, %3" 0x6e20_6c00 [TO_32, out(VD), VN, VM];
        VABD_S "sabd %1, %2, %3" 0x4e20_7400 [TO_32, out(VD), VN, VM];
        VABD_U "uabd %1, %2, %3" 0x6e20_7400 [TO_32, out(VD), VN, VM];
        VMLA "mla %1, %2, %3" 0x4e20_9400 [TO_32, inout(VD), VN, VM] on Multiplier;
        VMLS "mls %1, %2, %3" 0x6e20_9400 [TO_32, inout(VD), VN, VM] on Multiplier;
        VNEG_S "neg %1, %2" 0x6e20_b800 [TO_64, out(VD), VN];
        VABS_S "abs %1, %2" 0x4e20_b800 [TO_64, out(VD), VN];
        VCLZ "clz %1, %2" 0x6e20_4800 [TO_32, out(VD), VN];
        VCLS_S "cls %1, %2" 0x4e20_4800 [TO_32, out(VD), VN];
        VREV32 "rev32 %1, %2" 0x6e20_0800 [TO_16, out(VD), VN];
        VREV64 "rev64 %1, %2" 0x4e20_0800 [TO_32, out(VD), VN];
        VSHL_IMM "shl %1, %2, #%3" 0x4f00_5400 [IMPLIED_TO_64, out(VD), VN, LEFT];
        VSHR_S "sshr %1, %2, #%3" 0x4f00_0400 [IMPLIED_TO_64, out(VD), VN, RIGHT];
        VSHR_U "ushr %1, %2, #%3" 0x6f00_0400 [IMPLIED_TO_64, out(VD), VN, RIGHT];
        VRSHR_S "srshr %1, %2, #%3" 0x4f00_2400 [IMPLIED_TO_64, out(VD), VN, RIGHT];
        VRSHR_U "urshr %1, %2, #%3" 0x6f00_2400 [IMPLIED_TO_64, out(VD), VN, RIGHT];
        VQSHL_S_IMM "sqshl %1, %2, #%3" 0x4f00_7400 [IMPLIED_TO_64, out(VD), VN, LEFT];
        VSRA_S "ssra %1, %2, #%3" 0x4f00_1400 [IMPLIED_TO_64, inout(VD), VN, RIGHT];
        VSRA_U "usra %1, %2, #%3" 0x6f00_1400 [IMPLIED_TO_64, inout(VD), VN, RIGHT];
        VSLI "sli %1, %2, #%3" 0x6f00_5400 [IMPLIED_TO_64, inout(VD), VN, LEFT];
        VSRI "sri %1, %2, #%3" 0x6f00_4400 [IMPLIED_TO_64, inout(VD), VN, RIGHT];
        VDOT_S "sdot %0, %1, %2" 0x4e80_9400 [inout(whole::<32>(D)), BN, BM] on Multiplier;
        VDOT_U "udot %0, %1, %2" 0x6e80_9400 [inout(whole::<32>(D)), BN, BM] on Multiplier;

        // Floats.
        VADD_F "fadd %1, %2, %3" 0x4e00_1400 [FLOATS3, out(VD), VN, VM] on Multiplier;
        VSUB_F "fsub %1, %2, %3" 0x4e80_1400 [FLOATS3, out(VD), VN, VM] on Multiplier;
        VMUL_F "fmul %1, %2, %3" 0x6e00_1c00 [FLOATS3, out(VD), VN, VM] on Multiplier;
        VDIV_F "fdiv %1, %2, %3" 0x6e00_3c00 [FLOATS3, out(VD), VN, VM] on Multiplier;
        VMAX_F "fmax %1, %2, %3" 0x4e00_3400 [FLOATS3, out(VD), VN, VM] on Multiplier;
        VMIN_F "fmin %1, %2, %3" 0x4e80_3400 [FLOATS3, out(VD), VN, VM] on Multiplier;
        VMAXNM_F "fmaxnm %1, %2, %3" 0x4e00_0400 [FLOATS3, out(VD), VN, VM] on Multiplier;
        VMINNM_F "fminnm %1, %2, %3" 0x4e80_0400 [FLOATS3, out(VD), VN, VM] on Multiplier;
        VPADD_F "faddp %1, %2, %3" 0x6e00_1400 [FLOATS3, out(VD), VN, VM] on Multiplier;
        VCEQ_F "fcmeq %1, %2, %3" 0x4e00_2400 [FLOATS3, out(VD), VN, VM] on Multiplier;
        VCGE_F "fcmge %1, %2, %3" 0x6e00_2400 [FLOATS3, out(VD), VN, VM] on Multiplier;
        VCGT_F "fcmgt %1, %2, %3" 0x6e80_2400 [FLOATS3, out(VD), VN, VM] on Multiplier;
        VFMA_F "fmla %1, %2, %3" 0x4e00_0c00 [FLOATS3, inout(VD), VN, VM] on Multiplier;
        VFMS_F "fmls %1, %2, %3" 0x4e80_0c00 [FLOATS3, inout(VD), VN, VM] on Multiplier;
        VNEG_F "fneg %1, %2" 0x6ea0_f800 [FLOATS2, out(VD), VN] on Multiplier;
        VABS_F "fabs %1, %2" 0x4ea0_f800 [FLOATS2, out(VD), VN] on Multiplier;
        VSQRT_F "fsqrt %1, %2" 0x6ea1_f800 [FLOATS2, out(VD), VN] on Multiplier;
        VRINTN_F "frintn %1, %2" 0x4e21_8800 [FLOATS2, out(VD), VN] on Multiplier;
        VRINTM_F "frintm %1, %2" 0x4e21_9800 [FLOATS2, out(VD), VN] on Multiplier;
        VRINTP_F "frintp %1, %2" 0x4ea1_8800 [FLOATS2, out(VD), VN] on Multiplier;
        VRINTZ_F "frintz %1, %2" 0x4ea1_9800 [FLOATS2, out(VD), VN] on Multiplier;
        VCVT_FROM_S "scvtf %1, %2" 0x4e21_d800 [FLOATS2, out(VD), VN] on Multiplier;
        VCVT_FROM_U "ucvtf %1, %2" 0x6e21_d800 [FLOATS2, out(VD), VN] on Multiplier;
        VCVTN_TO_S "fcvtns %1, %2" 0x4e21_a800 [FLOATS2, out(VD), VN] on Multiplier;
        VCVTN_TO_U "fcvtnu %1, %2" 0x6e21_a800 [FLOATS2, out(VD), VN] on Multiplier;
        VCVTM_TO_S "fcvtms %1, %2" 0x4e21_b800 [FLOATS2, out(VD), VN] on Multiplier;
        VCVTM_TO_U "fcvtmu %1, %2" 0x6e21_b800 [FLOATS2, out(VD), VN] on Multiplier;
        VCVT_TO_S "fcvtzs %1, %2" 0x4ea1_b800 [FLOATS2, out(VD), VN] on Multiplier;
        VCVT_TO_U "fcvtzu %1, %2" 0x6ea1_b800 [FLOATS2, out(VD), VN] on Multiplier;

        // Multiplies by one lane.
        VMUL_LANE "mul %1, %2, %3[%4]" 0x4f00_8000 [FROM_16_TO_32, out(VD), VN, M_OF_LANE, LANE_TO_MULTIPLY] on Multiplier;
        VMLA_LANE "mla %1, %2, %3[%4]" 0x6f00_0000 [FROM_16_TO_32, inout(VD), VN, M_OF_LANE, LANE_TO_MULTIPLY] on Multiplier;
        VMUL_F_LANE "fmul %1, %2, %3[%4]" 0x4f00_9000 [FLOATS_BY_LANE, out(VD), VN, M_OF_LANE, LANE_TO_MULTIPLY] on Multiplier;
        VFMA_F_LANE "fmla %1, %2, %3[%4]" 0x4f00_1000 [FLOATS_BY_LANE, inout(VD), VN, M_OF_LANE, LANE_TO_MULTIPLY] on Multiplier;

        // Across the lanes.
        VADDV "addv %1, %2" 0x4e31_b800 [TO_32, out(FD), VN];
        VMAXV_S "smaxv %1, %2" 0x4e30_a800 [TO_32, out(FD), VN];
        VMAXV_U "umaxv %1, %2" 0x6e30_a800 [TO_32, out(FD), VN];
        VMINV_S "sminv %1, %2" 0x4e31_a800 [TO_32, out(FD), VN];
        VMINV_U "uminv %1, %2" 0x6e31_a800 [TO_32, out(FD), VN];
        VMAXNMV_F "fmaxnmv %1, %2" 0x4e30_c800 [FLOATS_ACROSS, out(FD), VN] on Multiplier;
        VMINNMV_F "fminnmv %1, %2" 0x4eb0_c800 [FLOATS_ACROSS, out(FD), VN] on Multiplier;

        // Moving lanes.
        VZIP1 "zip1 %1, %2, %3" 0x4e00_3800 [TO_64, out(VD), VN, VM];
        VZIP2 "zip2 %1, %2, %3" 0x4e00_7800 [TO_64, out(VD), VN, VM];
        VUZP1 "uzp1 %1, %2, %3" 0x4e00_1800 [TO_64, out(VD), VN, VM];
        VUZP2 "uzp2 %1, %2, %3" 0x4e00_5800 [TO_64, out(VD), VN, VM];
        VEXT "ext %0, %1, %2, #%3" 0x6e00_0000 [out(BD), BN, BM, BYTE_POSITION];
        VTBL "tbl %0, {%1}, %2" 0x4e00_0000 [out(BD), BN, BM];
        VTBX "tbx %0, {%1}, %2" 0x4e00_1000 [inout(BD), BN, BM];
        VDUP "dup %1, %2" 0x4e00_0c00 [BYTES16, out(VD), RN];
        VDUP_LANE "dup %1, %2[%3]" 0x4e00_0400 [IMPLIED_TO_64, out(VD), element(N), LANE];
        TAKE_LANE "dup %1, %2[%3]" 0x5e00_0400 [IMPLIED_TO_64, out(FD), element(N), LANE];
        COPY_LANE "ins %1[%2], %3[%4]" 0x6e00_0400 [IMPLIED_TO_64, inout(element(D)), LANE, element(N), SOURCE_LANE];
        SET_LANE "ins %1[%2], %3" 0x4e00_1c00 [IMPLIED_TO_64, inout(element(D)), LANE, RN];
        GET_LANE_U "umov %1, %2[%3]" 0x0e00_3c00 [SIZE_OF_UMOV, out(RD), element(N), LANE];
        GET_LANE_S "smov %1, %2[%3]" 0x4e00_2c00 [IMPLIED_TO_32, out(XD), element(N), LANE];
    }
}
