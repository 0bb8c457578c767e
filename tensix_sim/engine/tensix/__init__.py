"""The five processes of a core, and what their instructions cost."""
