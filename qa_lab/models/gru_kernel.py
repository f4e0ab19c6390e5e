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
    units = kernel.shape[0]
    rows, steps = tf.shape(inputs)[0], tf.shape(inputs)[1]
    last_step = tf.size(rows_at_step) - 1

    def pack(padded: Tensor) -> Tensor:
        return tf.gather(tf.reshape(padded, (-1, padded.shape[-1])), order)

    def unpack(packed: Tensor) -> Tensor:
        width = packed.shape[-1]
        return tf.reshape(tf.scatter_nd(order[:, None], packed, (rows * steps, width)), (rows, steps, width))

    def by_step(packed: Tensor) -> Callable[[Tensor], Tensor]:
        offsets = tf.concat([[0], tf.cumsum(rows_at_step)], 0)
        return lambda t: packed[offsets[t] : offsets[t + 1]]

    def tapes(*widths: int) -> list[Tensor]:
        return [
            tf.TensorArray(
                tf.float32, last_step + 1, clear_after_read=False, infer_shape=False, element_shape=(None, width)
            )
            for width in widths
        ]

    @tf.custom_gradient
    def scan(inputs: Tensor, kernel: Tensor) -> tuple[Tensor, Callable[[Tensor], tuple[Tensor, Tensor]]]:
        gate_kernel, candidate_kernel = kernel[:, : 2 * units], kernel[:, 2 * units :]
        inputs_at = by_step(pack(inputs))

        def forward(t: Tensor, state: Tensor, saved: list[Tensor]) -> tuple[Tensor, Tensor, list[Tensor]]:
            projected = inputs_at(t)
            before = state[: tf.shape(projected)[0]]
            gates = tf.sigmoid(projected[:, : 2 * units] + before @ gate_kernel)
            keep, reset = tf.split(gates, 2, axis=1)
            reset_state = reset * before
            candidate = tf.tanh(projected[:, 2 * units :] + reset_state @ candidate_kernel)
            kept = keep * (before - candidate)
            after = candidate + kept
            values = (after, before, keep, reset, reset_state, candidate, kept)
            return t + 1, after, [tape.write(t, value) for tape, value in zip(saved, values, strict=True)]

        state_shape = tf.TensorShape((None, units))
        _, _, saved = tf.while_loop(
            lambda t, *_: t <= last_step,
            forward,
            (0, tf.zeros((rows, units)), tapes(*[units] * 7)),
            shape_invariants=(tf.TensorShape(()), state_shape, [None] * 7),
        )

        def gradient(d_states: Tensor) -> tuple[Tensor, Tensor]:
            d_states_at = by_step(pack(tf.ensure_shape(d_states, (None, None, units))))
            gate_back, candidate_back = tf.transpose(gate_kernel), tf.transpose(candidate_kernel)

            def backward(t: Tensor, d_later: Tensor, done: list[Tensor]) -> tuple[Tensor, Tensor, list[Tensor]]:
                keep, reset, reset_state, candidate, kept = (tape.read(t) for tape in saved[2:])
                ended_here = tf.shape(keep)[0] - tf.shape(d_later)[0]
                d_after = d_states_at(t) + tf.pad(d_later, ((0, ended_here), (0, 0)))
                d_kept = d_after * keep
                d_replaced = d_after - d_kept
                d_candidate = tf.raw_ops.TanhGrad(y=candidate, dy=d_replaced)
                d_reset_state = d_candidate @ candidate_back
                d_gates = tf.concat([d_replaced * kept, d_reset_state * reset_state * (1 - reset)], 1)
                d_before = tf.add_n([d_kept, d_reset_state * reset, d_gates @ gate_back])
                return t - 1, d_before, [done[0].write(t, d_gates), done[1].write(t, d_candidate)]

            _, _, done = tf.while_loop(
                lambda t, *_: t >= 0,
                backward,
                (last_step, tf.zeros((0, units)), tapes(2 * units, units)),
                shape_invariants=(tf.TensorShape(()), state_shape, [None] * 2),
            )
            d_gates, d_candidate = (tape.concat() for tape in done)
            d_kernel = [
                tf.matmul(saved[1].concat(), d_gates, transpose_a=True),
                tf.matmul(saved[4].concat(), d_candidate, transpose_a=True),
            ]
            return unpack(tf.concat([d_gates, d_candidate], 1)), tf.concat(d_kernel, 1)

        return unpack(saved[0].concat()), gradient

    return scan(inputs, tf.convert_to_tensor(kernel))
