"""GCAL's equations, and its two optimisers."""

import math

import pytest
import torch

from harness.architectures.gcal import losses
from harness.architectures.gcal.attention import GlobalAttention, LabelAttention
from harness.architectures.gcal.labels import graph_layer
from harness.training.optimiser import Optimiser
from tests.helpers import build, changed, make_batch, moved, randn

LONE = {"conversational": False}


def graph(batch, **facts):
    model = build("gcal", {"text": (2,)}, facts=facts)
    model.fit([batch, batch])
    return model.graph


def test_graph_of_several_labels_is_equation_3():
    batch = make_batch([[0]] * 4, labels=[[1.0, 1, 0], [1, 0, 0], [1, 0, 0], [1, 1, 0]])
    assert graph(batch, task="multi", **LONE).tolist() == [[1, 1, 0], [0.5, 1, 0], [0, 0, 0]]


def test_graph_of_distributions_uses_soft_labels():
    batch = make_batch([[0]] * 2, labels=[[0.5, 0.5, 0], [0.5, 0, 0.5]])
    assert graph(batch, task="distribution", **LONE).tolist() == [[0.5, 0.5, 0.5], [0.25, 0.5, 0], [0.25, 0, 0.5]]


def test_graph_of_conversations_links_adjacent_turns_of_one_dialogue():
    batch = make_batch([[0, 1, 0], [0]], labels=[0, 0, 1, 2])
    torch.testing.assert_close(graph(batch), torch.tensor([[2 / 3, 1, 0], [1 / 3, 0, 0], [0, 0, 0]]))


def test_graph_of_lone_samples_is_the_likeness_of_class_means():
    batch = make_batch([[0]] * 4, labels=[0, 0, 1, 2], text=torch.tensor([[1.0, 1], [1, -1], [3, 4], [-1, 0]]))
    torch.testing.assert_close(graph(batch, **LONE), torch.tensor([[1, 0.6, 0], [0.6, 1, 0], [0, 0, 1]]))


def test_graph_layer_is_equation_1():
    layer = graph_layer(1, 1)
    torch.nn.init.ones_(layer.lin.weight)
    out = layer(torch.tensor([[1.0], [2.0]]), torch.tensor([[0, 3.0], [0, 0]]))  # with loops, degrees 4 and 1
    assert out.flatten().tolist() == [1 / 4 + 3 * 2 / 2, 2]


def test_label_embeddings_multiply_the_projected_features():
    model, features = build("gcal"), randn(2, 32)
    gcn = model.label_gcn
    embeddings = torch.nn.functional.leaky_relu(gcn.first.lin(model.words), 0.2) @ gcn.second.lin.weight.T
    assert (model.words.shape[1], gcn.first.out_channels, embeddings.shape[1]) == (50, 128, 256)
    torch.testing.assert_close(gcn(model.words, torch.eye(3), features), gcn.project(features) @ embeddings.T)


def test_labels_start_from_glove_where_it_has_them():
    words = build("gcal", facts={"label_vectors": [[1, 2], [0, 0], [3, 4]]}).words
    assert words[[0, 2]].tolist() == [[1, 2], [3, 4]] and words[1].all()


def test_balance_is_equation_9():
    shares = torch.tensor([0.25, 0.5])
    torch.testing.assert_close(losses.label_weights(shares, 1), 2 * torch.tensor([4 / 6, 2 / 6]))
    loss = losses.balanced_binary_loss(torch.zeros(1, 2), torch.tensor([[1.0, 0]]), shares, 1)
    assert loss.item() == pytest.approx(math.log(2) * (4 / 6 * 0.75 + 2 / 6 * 0.5))


def test_adversary_follows_the_usual_convention():
    adversary = losses.Discriminator(1)
    adversary.mlp = torch.nn.Identity()  # D = sigmoid
    true, predicted = torch.tensor([[math.log(3)]]), torch.tensor([[math.log(1 / 4)]])  # D is 0.75 and 0.2
    assert adversary.loss(true, predicted).item() == pytest.approx(-math.log(0.75) - math.log(0.8))
    assert adversary.generator_loss(predicted).item() == pytest.approx(-math.log(0.2))


def test_label_attention_is_equation_13():
    layer, positions, words = LabelAttention(3, 2), randn(1, 4, 3), randn(2, 2)
    product = layer.position(positions[0, 3]) * layer.word(words[1])
    torch.testing.assert_close(layer.pooled(positions, words)[0, 1, 3], product.view(-1, 4).sum(1))
    maps = layer(positions, torch.tensor([[True, False, True, True]]), words)
    torch.testing.assert_close(maps.sum(2), torch.ones(1, 2))
    assert not maps[..., 1].any() and not torch.allclose(maps[0, 0], maps[0, 1])


def test_global_attention_is_equations_14_15_and_17():
    layer = GlobalAttention(1)
    layer.mlp = torch.nn.Identity()
    log_beta, overall = layer(torch.tensor([[[math.log(3)], [0.0]]]), torch.tensor([[[1.0, 0], [0.2, 0.8]]]))
    torch.testing.assert_close(overall, torch.tensor([[0.75 + 0.25 * 0.2, 0.25 * 0.8]]))
    expected = 0.5 * math.log(0.5 / 0.75) + 0.5 * math.log(0.5 / 0.25)
    assert losses.beta_loss(log_beta, torch.tensor([[1.0, 1]])).item() == pytest.approx(expected)


def test_positions_are_learned_cells_or_a_window():
    assert build("gcal", facts=LONE).positions(make_batch([[0]], text=randn(1, 6))).positions.shape == (1, 4, 32)
    assert build("gcal", {"maps": (9, 5)}, facts=LONE).positions(
        make_batch([[0]], maps=randn(1, 9, 5))
    ).positions.shape == (1, 9, 32)
    model, x = build("gcal", window=1), randn(6, 6)
    before, after = (model(make_batch([[0] * 4, [0] * 2], text=each)).logits for each in (x, changed(x, 3)))
    assert moved(before, after) == [2, 3]


def test_the_loss_joins_equations_8_and_17_and_the_optimisers_take_turns():
    model = build("gcal", lambda_adversary=0.2, tau=0.5)
    batch = make_batch([[0, 1, 0]], labels=[0, 1, 2], text=randn(3, 6))
    output = model(batch)
    fooled = -model.discriminator.mlp(output.logits.softmax(1)).sigmoid().log().mean()
    main = torch.nn.functional.cross_entropy(output.logits, batch.targets.labels)
    torch.testing.assert_close(model.loss(output, batch), 0.8 * main + 0.2 * fooled + output.losses["beta"])
    torch.testing.assert_close(output.losses["beta"], 0.5 * build("gcal", tau=1)(batch).losses["beta"])

    for update, adversarial in zip(model.stages()[0].updates, (True, False), strict=True):
        before = {name: weight.clone() for name, weight in model.named_parameters()}
        Optimiser(update, model.config).step(output, batch, 0, 1)
        stepped = {name for name, weight in model.named_parameters() if not torch.equal(weight, before[name])}
        assert {name.startswith("discriminator") for name in stepped} == {adversarial}
