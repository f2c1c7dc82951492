#include "go_asm.h"
#include "textflag.h"

// In both versions of sumTile, SI walks along the first row of input, CX is the depth and DX three times that.

// VPDPBUSD wants one side unsigned, so 128 is added to each weight. A row's sums start at minus
// 128 times the sum of its input, which makes up for that.
#define START(excess, half, left, right) \
	VEXTRACTI128 $1, excess, X15; \
	VPADDD       X15, half, half; \
	VPHADDD      half, half, half; \
	VPHADDD      half, half, half; \
	VPBROADCASTD half, left; \
	VPSUBD       left, Z14, left; \
	VMOVDQA32    left, right

#define VNNI_ROW(input, left, right) \
	VPBROADCASTD input, Z10; \
	VPDPBUSD     Z10, Z8, left; \
	VPDPBUSD     Z10, Z9, right

// func sumTileVNNI(sums *tile, input []int8, weights []byte, depth int)
TEXT ·sumTileVNNI(SB), NOSPLIT, $0-64
	MOVQ sums+0(FP), DI
	MOVQ input_base+8(FP), SI
	MOVQ weights_base+32(FP), BX
	MOVQ depth+56(FP), CX
	LEAQ (CX)(CX*2), DX
	LEAQ (SI)(CX*1), R8

	MOVL         $0x80808080, AX
	VPBROADCASTD AX, Z13
	VPXOR        Y14, Y14, Y14
	VPXOR        Y8, Y8, Y8
	VPXOR        Y9, Y9, Y9
	VPXOR        Y10, Y10, Y10
	VPXOR        Y11, Y11, Y11

excess:
	VPDPBUSD (SI), Y13, Y8
	VPDPBUSD (SI)(CX*1), Y13, Y9
	VPDPBUSD (SI)(CX*2), Y13, Y10
	VPDPBUSD (SI)(DX*1), Y13, Y11
	ADDQ     $32, SI
	CMPQ     SI, R8
	JB       excess

	SUBQ CX, SI
	START(Y8, X8, Z0, Z1)
	START(Y9, X9, Z2, Z3)
	START(Y10, X10, Z4, Z5)
	START(Y11, X11, Z6, Z7)

step:
	VPXORD (BX), Z13, Z8
	VPXORD 64(BX), Z13, Z9
	VNNI_ROW((SI), Z0, Z1)
	VNNI_ROW((SI)(CX*1), Z2, Z3)
	VNNI_ROW((SI)(CX*2), Z4, Z5)
	VNNI_ROW((SI)(DX*1), Z6, Z7)
	ADDQ   $128, BX
	ADDQ   $4, SI
	CMPQ   SI, R8
	JB     step

	VMOVDQU32 Z0, (DI)
	VMOVDQU32 Z1, 64(DI)
	VMOVDQU32 Z2, 128(DI)
	VMOVDQU32 Z3, 192(DI)
	VMOVDQU32 Z4, 256(DI)
	VMOVDQU32 Z5, 320(DI)
	VMOVDQU32 Z6, 384(DI)
	VMOVDQU32 Z7, 448(DI)
	VZEROUPPER
	RET

// VPMADDUBSW wants one side unsigned too. The input's signs move to the weights, so that the sum
// of two products can't overflow its 16 bits.
#define ADD_PRODUCTS(weights, sums) \
	VPSIGNB    Y10, weights, Y12; \
	VPMADDUBSW Y12, Y11, Y12; \
	VPMADDWD   Y13, Y12, Y12; \
	VPADDD     Y12, sums, sums

#define AVX2_ROW(input, left, right) \
	VPBROADCASTD input, Y10; \
	VPABSB       Y10, Y11; \
	ADD_PRODUCTS(Y8, left); \
	ADD_PRODUCTS(Y9, right)

// func sumTileAVX2(sums *tile, input []int8, weights []byte, depth int)
TEXT ·sumTileAVX2(SB), NOSPLIT, $0-64
	MOVQ sums+0(FP), DI
	MOVQ depth+56(FP), CX
	LEAQ (CX)(CX*2), DX
	XORQ AX, AX // the offset of the half of the columns that is being done

half:
	MOVQ input_base+8(FP), SI
	MOVQ weights_base+32(FP), BX
	LEAQ (SI)(CX*1), R8
	VZEROALL
	VPCMPEQW Y13, Y13, Y13
	VPABSW   Y13, Y13

step:
	VMOVDQU (BX)(AX*1), Y8
	VMOVDQU 32(BX)(AX*1), Y9
	AVX2_ROW((SI), Y0, Y1)
	AVX2_ROW((SI)(CX*1), Y2, Y3)
	AVX2_ROW((SI)(CX*2), Y4, Y5)
	AVX2_ROW((SI)(DX*1), Y6, Y7)
	ADDQ    $128, BX
	ADDQ    $4, SI
	CMPQ    SI, R8
	JB      step

	VMOVDQU Y0, (DI)(AX*1)
	VMOVDQU Y1, 32(DI)(AX*1)
	VMOVDQU Y2, 128(DI)(AX*1)
	VMOVDQU Y3, 160(DI)(AX*1)
	VMOVDQU Y4, 256(DI)(AX*1)
	VMOVDQU Y5, 288(DI)(AX*1)
	VMOVDQU Y6, 384(DI)(AX*1)
	VMOVDQU Y7, 416(DI)(AX*1)
	XORQ    $64, AX
	JNZ     half
	VZEROUPPER
	RET

#define FILL(value, half, whole) \
	MOVL         value, AX; \
	VMOVD        AX, half; \
	VPBROADCASTD half, whole

#define RESTORE(offset) \
	VCVTDQ2PS offset(SI), Y0; \
	VMULPS    Y1, Y0, Y0; \
	VMULPS    offset(AX), Y0, Y0; \
	VADDPS    offset(BX), Y0, Y0; \
	VMOVUPS   Y0, offset(DI)

// func restoreAVX2(out *tileRow, sums *[tileColumns]int32, scale float32, scales, biases *tileRow)
TEXT ·restoreAVX2(SB), NOSPLIT, $0-40
	MOVQ         out+0(FP), DI
	MOVQ         sums+8(FP), SI
	VBROADCASTSS scale+16(FP), Y1
	MOVQ         scales+24(FP), AX
	MOVQ         biases+32(FP), BX
	RESTORE(0)
	RESTORE(32)
	RESTORE(64)
	RESTORE(96)
	VZEROUPPER
	RET

// func largestAVX2(values []float32) uint32
TEXT ·largestAVX2(SB), NOSPLIT, $0-28
	MOVQ  values_base+0(FP), SI
	MOVQ  values_len+8(FP), CX
	FILL($0x7FFFFFFF, X2, Y2)
	VPXOR Y0, Y0, Y0

step:
	VPAND   (SI), Y2, Y1
	VPMAXUD Y1, Y0, Y0
	ADDQ    $32, SI
	SUBQ    $8, CX
	JG      step

	VEXTRACTI128 $1, Y0, X1
	VPMAXUD      X1, X0, X0
	VPSRLDQ      $8, X0, X1
	VPMAXUD      X1, X0, X0
	VPSRLDQ      $4, X0, X1
	VPMAXUD      X1, X0, X0
	VMOVD        X0, AX
	MOVL         AX, ret+24(FP)
	VZEROUPPER
	RET

// func quantiseAVX2(out []int8, values []float32, factor float32)
TEXT ·quantiseAVX2(SB), NOSPLIT, $0-52
	MOVQ         out_base+0(FP), DI
	MOVQ         values_base+24(FP), SI
	MOVQ         values_len+32(FP), CX
	VBROADCASTSS factor+48(FP), Y2

step:
	VMULPS       (SI), Y2, Y0
	VCVTPS2DQ    Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPACKSSDW    X1, X0, X0
	VPACKSSWB    X0, X0, X0
	VMOVQ        X0, (DI)
	ADDQ         $32, SI
	ADDQ         $8, DI
	SUBQ         $8, CX
	JG           step
	VZEROUPPER
	RET

// func geluAVX2(values []float32, normal *normalTable)
TEXT ·geluAVX2(SB), NOSPLIT, $0-32
	MOVQ      values_base+0(FP), SI
	MOVQ      values_len+8(FP), CX
	MOVQ      normal+24(FP), BX
	FILL($const_normalSteps, X4, Y4)
	VCVTDQ2PS Y4, Y4
	FILL($(const_normalReach*const_normalSteps), X5, Y5)
	FILL($(2*const_normalReach*const_normalSteps-1), X6, Y6)
	VPXOR     Y7, Y7, Y7

step:
	VMULPS     (SI), Y4, Y0
	VCVTPS2DQ  Y0, Y0
	VPADDD     Y5, Y0, Y0
	VPMAXSD    Y7, Y0, Y0
	VPMINSD    Y6, Y0, Y0
	VPCMPEQD   Y1, Y1, Y1
	VPXOR      Y2, Y2, Y2
	VGATHERDPS Y1, (BX)(Y0*4), Y2
	VMULPS     (SI), Y2, Y2
	VMOVUPS    Y2, (SI)
	ADDQ       $32, SI
	SUBQ       $8, CX
	JG         step
	VZEROUPPER
	RET
