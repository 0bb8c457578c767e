/* Code cannot be read as data. Data lies where a RISC-V core has its own memory, with the stack below it. */
ENTRY(tensix_sim_start)

MEMORY {
    code (rx) : ORIGIN = 0xF0000000, LENGTH = 4M
    local_data (rw) : ORIGIN = 0xFFB00000, LENGTH = 64K
}

SECTIONS {
    .text : { *(.text .text.*) } > code
    .data : {
        tensix_sim_constructors = .;
        KEEP(*(SORT(.init_array*)))
        tensix_sim_constructors_end = .;
        *(.rodata .rodata.* .srodata .srodata.* .data .data.* .sdata .sdata.*)
        *(.sbss .sbss.* .bss .bss.*)
        LONG(0)
    } > local_data
    /DISCARD/ : { *(.eh_frame .comment .note*) }
}
