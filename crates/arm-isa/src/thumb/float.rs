//! Scalar floats (VFP). Loads and stores fault unless aligned to the value, or to a word for a double.

use super::fields::*;

crate::row::rows! {
    Pure {
        FADD "vadd.f%0 %1, %2, %3" 0xee30_0800 [FLOAT_SIZE, out(FD), FN, FM];
        FSUB "vsub.f%0 %1, %2, %3" 0xee30_0840 [FLOAT_SIZE, out(FD), FN, FM];
        FMUL "vmul.f%0 %1, %2, %3" 0xee20_0800 [FLOAT_SIZE, out(FD), FN, FM];
        FDIV "vdiv.f%0 %1, %2, %3" 0xee80_0800 [FLOAT_SIZE, out(FD), FN, FM];
        FMINNM "vminnm.f%0 %1, %2, %3" 0xfe80_0840 [FLOAT_SIZE, out(FD), FN, FM];
        FMAXNM "vmaxnm.f%0 %1, %2, %3" 0xfe80_0800 [FLOAT_SIZE, out(FD), FN, FM];
        FMA_SCALAR "vfma.f%0 %1, %2, %3" 0xeea0_0800 [FLOAT_SIZE, inout(FD), FN, FM];
        FMS_SCALAR "vfms.f%0 %1, %2, %3" 0xeea0_0840 [FLOAT_SIZE, inout(FD), FN, FM];
        FABS "vabs.f%0 %1, %2" 0xeeb0_08c0 [FLOAT_SIZE, out(FD), FM];
        FNEG "vneg.f%0 %1, %2" 0xeeb1_0840 [FLOAT_SIZE, out(FD), FM];
        FSQRT "vsqrt.f%0 %1, %2" 0xeeb1_08c0 [FLOAT_SIZE, out(FD), FM];
        FRINTN "vrintn.f%0 %1, %2" 0xfeb9_0840 [FLOAT_SIZE, out(FD), FM];
        FRINTZ "vrintz.f%0 %1, %2" 0xeeb6_08c0 [FLOAT_SIZE, out(FD), FM];
        FRINTM "vrintm.f%0 %1, %2" 0xfebb_0840 [FLOAT_SIZE, out(FD), FM];
        FRINTP "vrintp.f%0 %1, %2" 0xfeba_0840 [FLOAT_SIZE, out(FD), FM];

        // Conversions. Those to integers round towards zero and saturate.
        FLOAT_FROM_S32 "vcvt.f%0.s32 %1, %2" 0xeeb8_08c0 [FLOAT_SIZE, out(FD), SM];
        FLOAT_TO_S32 "vcvt.s32.f%0 %1, %2" 0xeebd_08c0 [FLOAT_SIZE, out(SD), FM];
        FLOAT_FROM_U32 "vcvt.f%0.u32 %1, %2" 0xeeb8_0840 [FLOAT_SIZE, out(FD), SM];
        FLOAT_TO_U32 "vcvt.u32.f%0 %1, %2" 0xeebc_08c0 [FLOAT_SIZE, out(SD), FM];
        F64_FROM_F32 "vcvt.f64.f32 %0, %1" 0xeeb7_0ac0 [out(DD), SM];
        F32_FROM_F64 "vcvt.f32.f64 %0, %1" 0xeeb7_0bc0 [out(SD), DM];
        FLOAT_FROM_F16 "vcvtb.f%0.f16 %1, %2" 0xeeb2_0840 [WIDE_FLOAT_SIZE, out(FD), SM];
        FLOAT_TO_F16 "vcvtb.f16.f%0 %1, %2" 0xeeb3_0840 [WIDE_FLOAT_SIZE, out(SD), FM];

        // Moves.
        SMOV "vmov.f32 %0, %1" 0xeeb0_0a40 [out(SD), SM];
        DMOV "vmov.f64 %0, %1" 0xeeb0_0b40 [out(DD), DM];
        FMOV_IMM "vmov.f%0 %1, #%2" 0xeeb0_0800 [FLOAT_SIZE, out(FD), FLOAT_CONSTANT];
        SET_SINGLE "vmov %0, %1" 0xee00_0a10 [out(SN), RT];
        GET_SINGLE "vmov %0, %1" 0xee10_0a10 [out(RT), SN];
        /// Reads the low 16 bits only.
        SET_HALF "vmov.f16 %0, %1" 0xee00_0910 [out(SN), RT];
        /// Clears the top 16 bits.
        GET_HALF "vmov.f16 %0, %1" 0xee10_0910 [out(RT), SN];
        SET_DOUBLE "vmov %0, %1, %2" 0xec40_0b10 [out(DM), RT, RN];
        GET_DOUBLE "vmov %0, %1, %2" 0xec50_0b10 [early(RT), out(RN), DM];
        /// Takes the top half of a word.
        VMOVX "vmovx.f16 %0, %1" 0xfeb0_0a40 [out(SD), SM];
    }

    SetsFlags {
        FLOAT_FLAGS "vmrs APSR_nzcv, fpscr" 0xeef1_fa10 [];
    }

    Load {
        VLDR "vldr.%0 %1, [%2, #%3]" 0xed10_0800 [FLOAT_SIZE, out(FD), BASE, FLOAT_OFFSET];
    }

    Store {
        VSTR "vstr.%0 %1, [%2, #%3]" 0xed00_0800 [FLOAT_SIZE, FD, BASE, FLOAT_OFFSET];
    }

    Control {
        FCMP "vcmp.f%0 %1, %2" 0xeeb4_0840 [FLOAT_SIZE, FD, FM];
        FCMP_ZERO "vcmp.f%0 %1, #0" 0xeeb5_0840 [FLOAT_SIZE, FD];
        VPUSH "vpush {%0}" 0xed2d_8b00 [SAVED_DOUBLES];
        VPOP "vpop {%0}" 0xecbd_8b00 [SAVED_DOUBLES];
    }
}
