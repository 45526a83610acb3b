"""The public function of each op: it adapts arguments and calls `torch.ops.torch_ascend_ops`."""
