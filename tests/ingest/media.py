"""Really encoded clips, and corpora made up in the layouts of IEMOCAP and MELD.Raw."""

import av
import numpy as np
import torch
import transformers


def write_clip(path, seconds=0.5, *, pitch=440, layout="mono", colours=None, rate=8000, fps=10, gains=None):
    """With `colours`, a video whose left and right halves have them; its green rises by one each second."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        codec = {".wav": "pcm_s16le", ".mp4": "aac", ".avi": "pcm_s16le"}[path.suffix]
        sound = container.add_stream(codec, rate, layout=layout)
        if colours:
            video = container.add_stream("h264" if path.suffix == ".mp4" else "mpeg4", fps, width=64, height=32)
            for k in range(max(1, round(seconds * fps))):
                picture = np.broadcast_to(np.repeat(colours, 32, 0) + np.array([0, k // fps % 200, 0]), (32, 64, 3))
                container.mux(video.encode(av.VideoFrame.from_ndarray(picture.astype(np.uint8), "rgb24")))
            container.mux(video.encode())
        wave = 0.3 * np.sin(2 * np.pi * pitch * np.arange(round(seconds * rate)) / rate)
        channels = np.outer(gains or np.ones(sound.cctx.layout.nb_channels), wave)
        frame = av.AudioFrame.from_ndarray(channels.astype(np.float32), "fltp", layout)
        frame.sample_rate = rate
        container.mux([*sound.encode(frame), *sound.encode()])


RED_BLUE = [[200, 0, 0], [0, 0, 200]]
EMOTIONS = ["hap", "sad", "neu", "ang", "exc", "fru", "xxx"]


def write_iemocap(root):
    for session in range(1, 6):
        for dialogue in (f"Ses0{session}F_impro01", f"Ses0{session}M_script01_1"):
            folder, labels, lines = (
                root / f"Session{session}",
                [],
                ["M: Unlabelled.", f"{dialogue}_FXX0 [000.0-000.1]: Hm."],
            )
            for k, emotion in enumerate(EMOTIONS):
                name, span = f"{dialogue}_{'FM'[k % 2]}00{k // 2}", (0.3 * k, 0.3 * k + 0.25)
                labels.append(
                    f"[{span[0]:.4f} - {span[1]:.4f}]\t{name}\t{emotion}\t[2.5, 2.5, 2.5]\nC-E1:\tNeutral;\t()\n"
                )
                lines.append(f"{name} [{span[0]:08.4f}-{span[1]:08.4f}]: {'abcde'[session - 1]} {dialogue[5]} {k}")
                write_clip(folder / f"sentences/wav/{dialogue}/{name}.wav", 0.25, pitch=200 + 300 * k)
            write_clip(folder / f"dialog/avi/DivX/{dialogue}.avi", 2.2, colours=RED_BLUE)
            for kind, text in (
                ("EmoEvaluation", "% header\n\n" + "\n".join(labels[::-1])),
                ("transcriptions", "\r\n".join(lines)),
            ):
                (folder / "dialog" / kind / "Attribute").mkdir(parents=True, exist_ok=True)
                (folder / "dialog" / kind / f"{dialogue}.txt").write_text(text, newline="")
    return root


def write_meld_raw(root):
    folders = {"train": "train_splits", "dev": "dev_splits_complete", "test": "output_repeated_splits_test"}
    for split, folder in folders.items():
        rows = ["Sr No.,Utterance,Speaker,Emotion,Sentiment,Dialogue_ID,Utterance_ID"]
        for k in range(5):
            rows.append(f"{k},It\x92s {split} {k},Ross,{['joy', 'anger'][k % 2]},neutral,0,{2 * k}")
            write_clip(
                root / folder / f"dia0_utt{2 * k}.mp4", layout="5.1", colours=RED_BLUE, pitch=300 + 500 * (k % 2)
            )
        (root / f"{split}_sent_emo.csv").write_text("\n".join(rows))
    corrupt = root / "train_splits/dia0_utt2.mp4"
    corrupt.write_bytes(corrupt.read_bytes()[:700])
    (root / "dev_splits_complete/dia0_utt4.mp4").unlink()
    (root / "train_splits/._dia0_utt0.mp4").write_text("resource fork")
    for name, seconds in (("final_videos_testdia0_utt0", 0.5), ("dia0_utt2", 0.02), ("dia9_utt9", 0.2)):
        write_clip(root / folders["test"] / f"{name}.mp4", seconds, colours=RED_BLUE, rate=48000, fps=50)
    return root


def write_encoders(folder):
    """A speech and an image encoder, as small as their configs allow."""
    torch.manual_seed(0)
    speech = transformers.Wav2Vec2Config(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16, conv_dim=[8] * 7,
        num_conv_pos_embeddings=4, num_conv_pos_embedding_groups=2,
    )  # fmt: skip
    transformers.Wav2Vec2Model(speech).save_pretrained(folder / "speech")
    image = transformers.ResNetConfig(embedding_size=16, hidden_sizes=[8], depths=[1], layer_type="basic")
    transformers.ResNetModel(image).save_pretrained(folder / "image")
    (folder / "image/preprocessor_config.json").write_text(
        '{"size": 16, "image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5]}'
    )
    return {"audio": str(folder / "speech"), "visual": str(folder / "image")}
