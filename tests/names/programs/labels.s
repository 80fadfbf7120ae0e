# Symbols as hand-written assembly has them. The tests know these sizes.
	.text
	.globl sized, sizeless, __internal, after
	.type sized, @function
sized:
	.fill 8, 1, 0
inner_label:
	.fill 8, 1, 0
	.size sized, 16
	.fill 16, 1, 0		# No symbol covers these.

sizeless:
	.cfi_startproc
	.fill 16, 1, 0
	.cfi_endproc
	.cfi_startproc		# Another function, which has no symbol.
	.fill 16, 1, 0
	.cfi_endproc

	.weak public
	.type public, @function
	.type __internal, @function
	.type local, @function
local:
__internal:
public:
	.fill 16, 1, 0
	.size public, 16
	.size __internal, 16
	.size local, 16

after:
	.fill 16, 1, 0
	.section .note.GNU-stack, "", @progbits
