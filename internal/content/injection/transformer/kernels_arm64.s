#include "textflag.h"

// SDOT Vsums.4S, Vweights.16B, Vinput.16B, which Go's assembler doesn't know.
#define SDOT(input, weights, sums) WORD $(0x4E809400 | (input)<<16 | (weights)<<5 | (sums))

// ROW adds the products of the row at pointer and the weights in V16 to V19 to four registers.
#define ROW(pointer, sums) \
	VLD1R.P 4(pointer), [V20.S4]; \
	SDOT(20, 16, sums); \
	SDOT(20, 17, sums+1); \
	SDOT(20, 18, sums+2); \
	SDOT(20, 19, sums+3)

#define CLEAR(a, b, c, d) \
	VMOVI $0, a.B16; \
	VMOVI $0, b.B16; \
	VMOVI $0, c.B16; \
	VMOVI $0, d.B16

// func sumTileSDOT(sums *tile, input []int8, weights []byte, depth int)
TEXT ·sumTileSDOT(SB), NOSPLIT, $0-64
	MOVD $0, R8 // the offset of the half of the columns that is being done
	MOVD $128, R9

half:
	MOVD sums+0(FP), R0
	MOVD weights_base+32(FP), R1
	MOVD depth+56(FP), R2
	MOVD input_base+8(FP), R3
	ADD  R8, R0
	ADD  R8, R1
	ADD  R2, R3, R4
	ADD  R2, R4, R5
	ADD  R2, R5, R6
	CLEAR(V0, V1, V2, V3)
	CLEAR(V4, V5, V6, V7)
	CLEAR(V8, V9, V10, V11)
	CLEAR(V12, V13, V14, V15)

step:
	VLD1.P (R1)(R9), [V16.B16, V17.B16, V18.B16, V19.B16]
	ROW(R3, 0)
	ROW(R4, 4)
	ROW(R5, 8)
	ROW(R6, 12)
	SUBS   $4, R2
	BNE    step

	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], (R0)(R9)
	VST1.P [V4.S4, V5.S4, V6.S4, V7.S4], (R0)(R9)
	VST1.P [V8.S4, V9.S4, V10.S4, V11.S4], (R0)(R9)
	VST1   [V12.S4, V13.S4, V14.S4, V15.S4], (R0)
	EOR    $64, R8
	CBNZ   R8, half
	RET
