"""The RV32IM cores: their instructions, their pipeline's cycles, and their code as Python."""
