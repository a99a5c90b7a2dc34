//! The vector instructions that Helium and NEON encode alike.

use super::fields::*;

crate::row::rows! {
    Pure {
        VMOV "vmov %0, %1" 0xef20_0150 [out(QD), QN_AND_QM];
        VAND "vand %0, %1, %2" 0xef00_0150 [out(QD), QN, QM];
        VORR "vorr %0, %1, %2" 0xef20_0150 [out(QD), QN, QM];
        VEOR "veor %0, %1, %2" 0xff00_0150 [out(QD), QN, QM];
        VBIC "vbic %0, %1, %2" 0xef10_0150 [out(QD), QN, QM];
        VORN "vorn %0, %1, %2" 0xef30_0150 [out(QD), QN, QM];
        VMVN "vmvn %0, %1" 0xffb0_05c0 [out(QD), QM];
        VMOV_IMM "vmov.i%0 %1, #%2" 0xef80_0050 [SIZE_TO_32, out(QD), LANE_CONSTANT];
        VMVN_IMM "vmvn.i%0 %1, #%2" 0xef80_0070 [SIZE_16_OR_32, out(QD), LANE_CONSTANT];
        VBIC_IMM "vbic.i%0 %1, #%2" 0xef80_0170 [SIZE_16_OR_32, inout(QD), LANE_CONSTANT];
        VORR_IMM "vorr.i%0 %1, #%2" 0xef80_0150 [SIZE_16_OR_32, inout(QD), LANE_CONSTANT];
        VMOV_F32_IMM "vmov.f32 %0, #%1" 0xef80_0f50 [out(QD), LANE_FLOAT] on Multiplier;
        VDUP "vdup.%0 %1, %2" 0xeea0_0b10 [SIZE_OF_MOVE, out(QN), RT];

        // Integers. Only NEON has 64-bit lanes.
        VADD "vadd.i%0 %1, %2, %3" 0xef00_0840 [SIZE20_TO_64, out(QD), QN, QM];
        VSUB "vsub.i%0 %1, %2, %3" 0xff00_0840 [SIZE20_TO_64, out(QD), QN, QM];
        VQADD_S "vqadd.s%0 %1, %2, %3" 0xef00_0050 [SIZE20_TO_64, out(QD), QN, QM];
        VQADD_U "vqadd.u%0 %1, %2, %3" 0xff00_0050 [SIZE20_TO_64, out(QD), QN, QM];
        VQSUB_S "vqsub.s%0 %1, %2, %3" 0xef00_0250 [SIZE20_TO_64, out(QD), QN, QM];
        VQSUB_U "vqsub.u%0 %1, %2, %3" 0xff00_0250 [SIZE20_TO_64, out(QD), QN, QM];
        VMUL "vmul.i%0 %1, %2, %3" 0xef00_0950 [SIZE20, out(QD), QN, QM] on Multiplier;
        VMIN_S "vmin.s%0 %1, %2, %3" 0xef00_0650 [SIZE20, out(QD), QN, QM];
        VMIN_U "vmin.u%0 %1, %2, %3" 0xff00_0650 [SIZE20, out(QD), QN, QM];
        VMAX_S "vmax.s%0 %1, %2, %3" 0xef00_0640 [SIZE20, out(QD), QN, QM];
        VMAX_U "vmax.u%0 %1, %2, %3" 0xff00_0640 [SIZE20, out(QD), QN, QM];
        VABD_S "vabd.s%0 %1, %2, %3" 0xef00_0740 [SIZE20, out(QD), QN, QM];
        VABD_U "vabd.u%0 %1, %2, %3" 0xff00_0740 [SIZE20, out(QD), QN, QM];
        VHADD_S "vhadd.s%0 %1, %2, %3" 0xef00_0040 [SIZE20, out(QD), QN, QM];
        VHADD_U "vhadd.u%0 %1, %2, %3" 0xff00_0040 [SIZE20, out(QD), QN, QM];
        VRHADD_S "vrhadd.s%0 %1, %2, %3" 0xef00_0140 [SIZE20, out(QD), QN, QM];
        VRHADD_U "vrhadd.u%0 %1, %2, %3" 0xff00_0140 [SIZE20, out(QD), QN, QM];
        VQRDMULH_S "vqrdmulh.s%0 %1, %2, %3" 0xff00_0b40 [SIZE20_FROM_16, out(QD), QN, QM] on Multiplier;
        VQDMULH_S "vqdmulh.s%0 %1, %2, %3" 0xef00_0b40 [SIZE20_FROM_16, out(QD), QN, QM] on Multiplier;
        VNEG_S "vneg.s%0 %1, %2" 0xffb1_03c0 [SIZE18, out(QD), QM];
        VABS_S "vabs.s%0 %1, %2" 0xffb1_0340 [SIZE18, out(QD), QM];
        VCLZ "vclz.i%0 %1, %2" 0xffb0_04c0 [SIZE18, out(QD), QM];
        VCLS_S "vcls.s%0 %1, %2" 0xffb0_0440 [SIZE18, out(QD), QM];
        VREV16 "vrev16.8 %0, %1" 0xffb0_0140 [out(QD), QM];
        VREV32 "vrev32.%0 %1, %2" 0xffb0_00c0 [SIZE18_TO_16, out(QD), QM];
        VREV64 "vrev64.%0 %1, %2" 0xffb0_0040 [SIZE18, early(QD), QM];

        // A shift by a vector takes the low byte of each lane, and goes right where that is negative.
        VSHL_S "vshl.s%0 %1, %2, %3" 0xef00_0440 [SIZE20_TO_64, out(QD), QM, QN];
        VSHL_U "vshl.u%0 %1, %2, %3" 0xff00_0440 [SIZE20_TO_64, out(QD), QM, QN];
        VRSHL_S "vrshl.s%0 %1, %2, %3" 0xef00_0540 [SIZE20_TO_64, out(QD), QM, QN];
        VQSHL_S "vqshl.s%0 %1, %2, %3" 0xef00_0450 [SIZE20_TO_64, out(QD), QM, QN];
        VQSHL_S_IMM "vqshl.s%0 %1, %2, #%3" 0xef80_0750 [SIZE_TO_64, out(QD), QM, LEFT];
        VSHL_IMM "vshl.i%0 %1, %2, #%3" 0xef80_0550 [SIZE_TO_64, out(QD), QM, LEFT];
        VSHR_S "vshr.s%0 %1, %2, #%3" 0xef80_0050 [SIZE_TO_64, out(QD), QM, RIGHT];
        VSHR_U "vshr.u%0 %1, %2, #%3" 0xff80_0050 [SIZE_TO_64, out(QD), QM, RIGHT];
        VRSHR_S "vrshr.s%0 %1, %2, #%3" 0xef80_0250 [SIZE_TO_64, out(QD), QM, RIGHT];
        VRSHR_U "vrshr.u%0 %1, %2, #%3" 0xff80_0250 [SIZE_TO_64, out(QD), QM, RIGHT];
        VSLI "vsli.%0 %1, %2, #%3" 0xff80_0550 [SIZE_TO_64, inout(QD), QM, LEFT];
        VSRI "vsri.%0 %1, %2, #%3" 0xff80_0450 [SIZE_TO_64, inout(QD), QM, RIGHT];

        // Floats. Arithmetic on 32-bit lanes flushes subnormals.
        VADD_F "vadd.f%0 %1, %2, %3" 0xef00_0d40 [HALF20, out(QD), QN, QM] on Multiplier;
        VSUB_F "vsub.f%0 %1, %2, %3" 0xef20_0d40 [HALF20, out(QD), QN, QM] on Multiplier;
        VMUL_F "vmul.f%0 %1, %2, %3" 0xff00_0d50 [HALF20, out(QD), QN, QM] on Multiplier;
        VMINNM_F "vminnm.f%0 %1, %2, %3" 0xff20_0f50 [HALF20, out(QD), QN, QM] on Multiplier;
        VMAXNM_F "vmaxnm.f%0 %1, %2, %3" 0xff00_0f50 [HALF20, out(QD), QN, QM] on Multiplier;
        VFMA_F "vfma.f%0 %1, %2, %3" 0xef00_0c50 [HALF20, inout(QD), QN, QM] on Multiplier;
        VFMS_F "vfms.f%0 %1, %2, %3" 0xef20_0c50 [HALF20, inout(QD), QN, QM] on Multiplier;
        VNEG_F "vneg.f%0 %1, %2" 0xffb1_07c0 [SIZE18_FROM_16, out(QD), QM] on Multiplier;
        VABS_F "vabs.f%0 %1, %2" 0xffb1_0740 [SIZE18_FROM_16, out(QD), QM] on Multiplier;
        VRINTN_F "vrintn.f%0 %1, %2" 0xffb2_0440 [SIZE18_FROM_16, out(QD), QM] on Multiplier;
        VRINTZ_F "vrintz.f%0 %1, %2" 0xffb2_05c0 [SIZE18_FROM_16, out(QD), QM] on Multiplier;
        VRINTM_F "vrintm.f%0 %1, %2" 0xffb2_06c0 [SIZE18_FROM_16, out(QD), QM] on Multiplier;
        VRINTP_F "vrintp.f%0 %1, %2" 0xffb2_07c0 [SIZE18_FROM_16, out(QD), QM] on Multiplier;
        VCVT_FROM_S "vcvt.f%0.s%0 %1, %2" 0xffb3_0640 [SIZE18_FROM_16, out(QD), QM] on Multiplier;
        VCVT_TO_S "vcvt.s%0.f%0 %1, %2" 0xffb3_0740 [SIZE18_FROM_16, out(QD), QM] on Multiplier;
        VCVT_FROM_U "vcvt.f%0.u%0 %1, %2" 0xffb3_06c0 [SIZE18_FROM_16, out(QD), QM] on Multiplier;
        VCVT_TO_U "vcvt.u%0.f%0 %1, %2" 0xffb3_07c0 [SIZE18_FROM_16, out(QD), QM] on Multiplier;
    }
}
