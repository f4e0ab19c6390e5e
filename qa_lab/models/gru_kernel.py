"""A fast GRU recurrence in TensorFlow ops. `keras.layers.GRU` is its test oracle.

Rows are packed: sorted by length, so that step t works on just the rows that are still running and
padding costs nothing. The gradient is written out, so that the recurrent weights' update is two
products after the loop, not two in every step.

R rows, T steps, H units, L real tokens.
"""

from collections.abc import Callable

from qa_lab.models.backend import Tensor, tf


def bidirectional_gru(inputs: list[Tensor], recurrent_kernels: list[Tensor], mask: Tensor) -> Tensor:
    """Run both directions over their projected inputs [R, T, 3H]. Padding, on the right, gives zeros."""
    lengths = tf.reduce_sum(tf.cast(mask, tf.int32), axis=1)
    longest_first = tf.argsort(lengths, direction="DESCENDING", stable=True)
    running = tf.transpose(tf.sequence_mask(tf.gather(lengths, longest_first)))  # [T, R]
    rows_at_step = tf.reduce_sum(tf.cast(running, tf.int32), axis=1)
    step, rank = tf.unstack(tf.cast(tf.where(running), tf.int32), num=2, axis=1)  # [L]
    row = tf.gather(longest_first, rank)
    first_cell = row * tf.shape(mask)[1]
    orders = (first_cell + step, first_cell + tf.gather(lengths, row) - 1 - step)
    states = [
        _direction(projected, kernel, order, rows_at_step)
        for projected, kernel, order in zip(inputs, recurrent_kernels, orders, strict=True)
    ]
    return tf.concat(states, axis=-1)  # [R, T, 2H]


def _direction(inputs: Tensor, kernel: Tensor, order: Tensor, rows_at_step: Tensor) -> Tensor:
    # A step's products are tiny, so its cost is mostly its count of ops: whatever can be is done outside the loops.
    units = kernel.shape[0]
    rows, steps, step_count = tf.shape(inputs)[0], tf.shape(inputs)[1], tf.size(rows_at_step)
    state_sizes = tf.pad(rows_at_step[:, None], ((0, 0), (0, 1)), constant_values=units)
    rows_ending = rows_at_step - tf.pad(rows_at_step[1:], ((0, 1),))
    paddings = tf.pad(rows_ending[:, None, None], ((0, 0), (0, 1), (1, 0)))
    packed_row = tf.scatter_nd(order[:, None], tf.range(1, tf.size(order) + 1), (rows * steps,))  # 0 for padding

    def tape(width: int) -> Tensor:
        return tf.TensorArray(
            tf.float32, step_count, clear_after_read=False, infer_shape=False, element_shape=(None, width)
        )

    def by_step(padded: Tensor, width: int) -> Tensor:
        return tape(width).split(tf.gather(tf.reshape(padded, (-1, width)), order), rows_at_step)

    def unpack(packed: Tensor) -> Tensor:
        return tf.gather(tf.pad(packed, ((1, 0), (0, 0))), tf.reshape(packed_row, (rows, steps)))

    def loop(
        step: Callable[..., tuple[Tensor, list[Tensor]]], state: Tensor, widths: list[int], way: int
    ) -> list[Tensor]:
        """Run `step` over time, forwards (1) or backwards (-1), and keep what each step gives."""

        def body(t: Tensor, state: Tensor, tapes: list[Tensor]) -> tuple[Tensor, Tensor, list[Tensor]]:
            state, values = step(t, state)
            return t + way, state, [tape.write(t, value) for tape, value in zip(tapes, values, strict=True)]

        first, stop = (0, step_count) if way > 0 else (step_count - 1, -1)
        shapes = (tf.TensorShape(()), tf.TensorShape((None, units)), [None] * len(widths))
        return tf.while_loop(lambda t, *_: t != stop, body, (first, state, [tape(width) for width in widths]), shapes)[
            2
        ]

    @tf.custom_gradient
    def scan(inputs: Tensor, kernel: Tensor) -> tuple[Tensor, Callable[[Tensor], tuple[Tensor, Tensor]]]:
        gate_kernel, candidate_kernel = tf.split(kernel, (2 * units, units), axis=1)
        projected = by_step(inputs, 3 * units)

        def forward(t: Tensor, state: Tensor) -> tuple[Tensor, list[Tensor]]:
            for_gates, for_candidate = tf.split(projected.read(t), (2 * units, units), axis=1)
            before = tf.slice(state, (0, 0), tf.gather(state_sizes, t))
            before.set_shape((None, units))
            gates = tf.sigmoid(for_gates + before @ gate_kernel)
            keep, reset = tf.split(gates, 2, axis=1)
            candidate = tf.tanh(for_candidate + (reset * before) @ candidate_kernel)
            after = candidate + keep * (before - candidate)
            return after, [after, before, gates, candidate]

        afters, befores, all_gates, candidates = loop(
            forward, tf.zeros((rows, units)), [units, units, 2 * units, units], 1
        )

        def gradient(d_states: Tensor) -> tuple[Tensor, Tensor]:
            d_afters = by_step(d_states, units)
            gate_back, candidate_back = tf.transpose(gate_kernel), tf.transpose(candidate_kernel)

            def backward(t: Tensor, d_later: Tensor) -> tuple[Tensor, list[Tensor]]:
                before, gates, candidate = befores.read(t), all_gates.read(t), candidates.read(t)
                keep, reset = tf.split(gates, 2, axis=1)
                d_after = d_afters.read(t) + tf.pad(d_later, tf.gather(paddings, t))
                d_kept = d_after * keep
                d_candidate = tf.raw_ops.TanhGrad(y=candidate, dy=d_after - d_kept)
                d_reset_state = d_candidate @ candidate_back
                d_outputs = tf.concat([d_after * (before - candidate), d_reset_state * before], 1)
                d_gates = tf.raw_ops.SigmoidGrad(y=gates, dy=d_outputs)
                return d_kept + d_reset_state * reset + d_gates @ gate_back, [d_gates, d_candidate]

            d_gates, d_candidate = (
                tape.concat() for tape in loop(backward, tf.zeros((0, units)), [2 * units, units], -1)
            )
            before = befores.concat()
            d_kernel = [
                tf.matmul(before, d_gates, transpose_a=True),
                tf.matmul(before * all_gates.concat()[:, units:], d_candidate, transpose_a=True),
            ]
            return unpack(tf.concat([d_gates, d_candidate], 1)), tf.concat(d_kernel, 1)

        return unpack(afters.concat()), gradient

    return scan(inputs, tf.convert_to_tensor(kernel))
