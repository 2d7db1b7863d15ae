//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define OUT    DI  // the next byte to write
#define ROOM   R8  // bytes left in out
#define MOST   R9  // records left to copy
#define NODES  R10
#define RANK   R11 // the winner's
#define WINNER R12
#define HEAD   SI
#define SIZE   CX  // of the head
#define NEXT   R13 // the rank after the head

// func copyWinners(out []byte, most int, inputs []input, nodes []tournament.Player, coded bool) (size, count, tie int)
TEXT ·copyWinners(SB), NOSPLIT, $0-112
	MOVQ out_base+0(FP), OUT
	MOVQ out_len+8(FP), ROOM
	MOVQ most+24(FP), MOST
	MOVQ nodes_base+56(FP), NODES
	MOVQ (NODES), RANK
	MOVQ 8(NODES), WINNER

record:
	XORL   BX, BX
	TESTQ  MOST, MOST
	JLE    done
	IMUL3Q $input__size, WINNER, DX
	ADDQ   inputs_base+32(FP), DX
	CMPQ   input_left(DX), $2
	JLT    done
	MOVQ   input_at(DX), AX
	MOVQ   input_segment(DX), HEAD
	ADDQ   AX, HEAD
	MOVL   (HEAD), SIZE
	BSWAPL SIZE
	ADDQ   $12, SIZE
	CMPQ   SIZE, ROOM
	JGT    done
	MOVQ   4(HEAD)(SIZE*1), NEXT
	BSWAPQ NEXT
	ADDQ   SIZE, AX
	MOVQ   AX, input_at(DX)
	DECQ   input_left(DX)

	// An entry has at least 16 bytes. The last move overlaps the one before.
	PREFETCHT0 const_readAhead(HEAD)(SIZE*1)
	MOVUPS     -16(HEAD)(SIZE*1), X2
	MOVUPS     (HEAD), X0
	MOVUPS     X0, (OUT)
	LEAQ       -32(SIZE), DX
	TESTQ      DX, DX
	JLE        copied

copy:
	PREFETCHT0 const_readAhead+32(HEAD)(BX*1)
	MOVUPS     16(HEAD)(BX*1), X0
	MOVUPS     X0, 16(OUT)(BX*1)
	ADDQ       $16, BX
	CMPQ       BX, DX
	JLT        copy

copied:
	MOVUPS X2, -16(OUT)(SIZE*1)
	BSWAPQ RANK
	MOVQ   RANK, 4(OUT)
	ADDQ   SIZE, OUT
	SUBQ   SIZE, ROOM
	DECQ   MOST

	MOVQ  NEXT, RANK
	TESTQ RANK, RANK
	JNZ   climb
	CMPB  coded+80(FP), $0
	JNE   record

climb:
	MOVQ nodes_len+64(FP), BX
	ADDQ WINNER, BX
	SHRQ $1, BX
	JZ   record

match:
	LEAQ    (BX)(BX*1), AX
	MOVQ    (NODES)(AX*8), DX
	MOVQ    8(NODES)(AX*8), SI
	CMPQ    DX, RANK
	JEQ     done
	MOVQ    DX, CX
	MOVQ    SI, R13
	CMOVQCS RANK, CX
	CMOVQCS WINNER, R13
	CMOVQCS DX, RANK
	CMOVQCS SI, WINNER
	MOVQ    CX, (NODES)(AX*8)
	MOVQ    R13, 8(NODES)(AX*8)
	SHRQ    $1, BX
	JNZ     match
	JMP     record

done:
	MOVQ RANK, (NODES)
	MOVQ WINNER, 8(NODES)
	SUBQ out_base+0(FP), OUT
	MOVQ OUT, size+88(FP)
	MOVQ most+24(FP), AX
	SUBQ MOST, AX
	MOVQ AX, count+96(FP)
	MOVQ BX, tie+104(FP)
	RET
