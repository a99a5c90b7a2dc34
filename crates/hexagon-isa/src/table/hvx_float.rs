//! HVX floats.

rows! {
    "00011111101vvvvvPP1uuuuu001ddddd" VADD_QF32_SF "Vd.qf32=vadd(Vu.sf,Vv.sf)" VectorShift since 68;
    "00011111101vvvvvPP1uuuuu010ddddd" VADD_QF32_QF32_SF "Vd.qf32=vadd(Vu.qf32,Vv.sf)" VectorShift since 68;
    "00011111101vvvvvPP1uuuuu000ddddd" VADD_QF32 "Vd.qf32=vadd(Vu.qf32,Vv.qf32)" VectorShift since 68;
    "00011111101vvvvvPP1uuuuu100ddddd" VSUB_QF32_SF "Vd.qf32=vsub(Vu.sf,Vv.sf)" VectorShift since 68;
    "00011111101vvvvvPP1uuuuu101ddddd" VSUB_QF32_QF32_SF "Vd.qf32=vsub(Vu.qf32,Vv.sf)" VectorShift since 68;
    "00011111101vvvvvPP1uuuuu011ddddd" VSUB_QF32 "Vd.qf32=vsub(Vu.qf32,Vv.qf32)" VectorShift since 68;
    "00011111011vvvvvPP1uuuuu011ddddd" VADD_QF16_HF "Vd.qf16=vadd(Vu.hf,Vv.hf)" VectorShift since 68;
    "00011111011vvvvvPP1uuuuu100ddddd" VADD_QF16_QF16_HF "Vd.qf16=vadd(Vu.qf16,Vv.hf)" VectorShift since 68;
    "00011111011vvvvvPP1uuuuu010ddddd" VADD_QF16 "Vd.qf16=vadd(Vu.qf16,Vv.qf16)" VectorShift since 68;
    "00011111011vvvvvPP1uuuuu110ddddd" VSUB_QF16_HF "Vd.qf16=vsub(Vu.hf,Vv.hf)" VectorShift since 68;
    "00011111011vvvvvPP1uuuuu111ddddd" VSUB_QF16_QF16_HF "Vd.qf16=vsub(Vu.qf16,Vv.hf)" VectorShift since 68;
    "00011111011vvvvvPP1uuuuu101ddddd" VSUB_QF16 "Vd.qf16=vsub(Vu.qf16,Vv.qf16)" VectorShift since 68;
    "00011111111vvvvvPP1uuuuu100ddddd" VMPY_QF16_HF "Vd.qf16=vmpy(Vu.hf,Vv.hf)" VectorMultiplyBoth since 68;
    "00011111111vvvvvPP1uuuuu101ddddd" VMPY_QF16_QF16_HF "Vd.qf16=vmpy(Vu.qf16,Vv.hf)" VectorMultiplyBoth since 68;
    "00011111111vvvvvPP1uuuuu011ddddd" VMPY_QF16 "Vd.qf16=vmpy(Vu.qf16,Vv.qf16)" VectorMultiplyBoth since 68;
    "00011111111vvvvvPP1uuuuu001ddddd" VMPY_QF32_SF "Vd.qf32=vmpy(Vu.sf,Vv.sf)" VectorMultiplyBoth since 68;
    "00011111111vvvvvPP1uuuuu000ddddd" VMPY_QF32 "Vd.qf32=vmpy(Vu.qf32,Vv.qf32)" VectorMultiplyBoth since 68;
    "00011111111vvvvvPP1uuuuu111ddddd" VMPY_QF32X2_HF "Vdd.qf32=vmpy(Vu.hf,Vv.hf)" VectorMultiplyBoth since 68;
    "00011111100vvvvvPP1uuuuu000ddddd" VMPY_QF32X2_QF16_HF "Vdd.qf32=vmpy(Vu.qf16,Vv.hf)" VectorMultiplyBoth since 68;
    "00011111111vvvvvPP1uuuuu110ddddd" VMPY_QF32X2_QF16 "Vdd.qf32=vmpy(Vu.qf16,Vv.qf16)" VectorMultiplyBoth since 68;
    "0001111000000100PP1uuuuu000ddddd" MOVE_SF_QF32 "Vd.sf=Vu.qf32" VectorShift since 68;
    "0001111000000100PP1uuuuu011ddddd" MOVE_HF_QF16 "Vd.hf=Vu.qf16" VectorShift since 68;
    "0001111000000100PP1uuuuu110ddddd" MOVE_HF_QF32X2 "Vd.hf=Vuu.qf32" VectorShift since 68;
    "00011111110vvvvvPP1uuuuu010ddddd" VMIN_SF "Vd.sf=vmin(Vu.sf,Vv.sf)" VectorAlu since 68;
    "00011111110vvvvvPP1uuuuu100ddddd" VMIN_HF "Vd.hf=vmin(Vu.hf,Vv.hf)" VectorAlu since 68;
    "00011111110vvvvvPP1uuuuu001ddddd" VMAX_SF "Vd.sf=vmax(Vu.sf,Vv.sf)" VectorAlu since 68;
    "00011111110vvvvvPP1uuuuu011ddddd" VMAX_HF "Vd.hf=vmax(Vu.hf,Vv.hf)" VectorAlu since 68;
    "00011100100vvvvvPP1uuuuu011100dd" VCMP_GT_Q_SF "Qd=vcmp.gt(Vu.sf,Vv.sf)" VectorAlu since 68;
    "00011100100vvvvvPP1uuuuu011101dd" VCMP_GT_Q_HF "Qd=vcmp.gt(Vu.hf,Vv.hf)" VectorAlu since 68;
    "00011100100vvvvvPP1uuuuu110010xx" AND_VCMP_GT_Q_SF "Qx&=vcmp.gt(Vu.sf,Vv.sf)" VectorAlu since 68;
    "00011100100vvvvvPP1uuuuu110011xx" AND_VCMP_GT_Q_HF "Qx&=vcmp.gt(Vu.hf,Vv.hf)" VectorAlu since 68;
    "00011100100vvvvvPP1uuuuu001100xx" OR_VCMP_GT_Q_SF "Qx|=vcmp.gt(Vu.sf,Vv.sf)" VectorAlu since 68;
    "00011100100vvvvvPP1uuuuu001101xx" OR_VCMP_GT_Q_HF "Qx|=vcmp.gt(Vu.hf,Vv.hf)" VectorAlu since 68;
    "0001111000000101PP1uuuuu001ddddd" MOVE_W_SF "Vd.w=Vu.sf" VectorShift since 73;
    "0001111000000101PP1uuuuu011ddddd" MOVE_SF_W "Vd.sf=Vu.w" VectorShift since 73;
    "0001111000000101PP1uuuuu010ddddd" MOVE_H_HF "Vd.h=Vu.hf" VectorShift since 73;
    "0001111000000101PP1uuuuu100ddddd" MOVE_HF_H "Vd.hf=Vu.h" VectorShift since 73;
}
