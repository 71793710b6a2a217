"""The ISV that a scheme needs: static, traced or pruned."""
