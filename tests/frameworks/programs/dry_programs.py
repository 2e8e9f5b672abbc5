"""Programs as people write them for a GPU, with tiny models. It runs the cases that it is given in
turn, and prints a line for each: what it returned, or how it failed."""

import gc
import json
import sys
import traceback

import torch
import torch.nn.functional as F
from torch import nn

STEPS = 3


def llama(**settings):
    from transformers import AutoModelForCausalLM, LlamaConfig

    sizes = {"hidden_size": 128, "intermediate_size": 256, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=1000, num_hidden_layers=1, num_key_value_heads=1, **sizes)
    return AutoModelForCausalLM.from_config(config, **settings)


def texts(count):
    ids = torch.randint(3, 1000, (count, 32))
    mask = (torch.arange(32) < torch.randint(16, 33, (count, 1))).long()
    return [{"input_ids": i, "attention_mask": m, "labels": i} for i, m in zip(ids, mask)]


def batch():
    return {name: t.cuda() for name, t in torch.utils.data.default_collate(texts(2)).items()}


def steps_of(optimizer):
    """The counts of steps in the state of all that it trains, which must lie on the GPU."""
    trained = [p for group in optimizer.param_groups for p in group["params"] if p.requires_grad]
    assert all(each.is_cuda for each in trained)
    return sorted({int(optimizer.state[each]["step"]) for each in trained})


def train(model, loss_of, kind=torch.optim.AdamW, **options):
    optimizer = kind(model.parameters(), **options)
    for _ in range(STEPS):
        loss_of().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    return steps_of(optimizer)


def trainer():
    from transformers import Trainer, TrainingArguments

    arguments = TrainingArguments(
        "checkpoints",
        per_device_train_batch_size=2,
        gradient_accumulation_steps=2,
        num_train_epochs=1,
        fp16=True,
        gradient_checkpointing=True,
        optim="adamw_torch",
        eval_strategy="epoch",
        logging_steps=1,
        dataloader_num_workers=1,
    )
    job = Trainer(llama(), arguments, train_dataset=texts(4 * STEPS), eval_dataset=texts(4))
    job.train()
    job.accelerator.state._reset_state(True)
    return steps_of(job.optimizer)


def accelerate():
    from accelerate import Accelerator

    accelerator, model = Accelerator(mixed_precision="bf16"), llama(attn_implementation="eager")
    loader = torch.utils.data.DataLoader(texts(2 * STEPS), 2, shuffle=True, pin_memory=True)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    model, optimizer, loader = accelerator.prepare(model, optimizer, loader)
    for inputs in loader:
        accelerator.backward(model(**inputs).loss)
        optimizer.step()
        optimizer.zero_grad()
    return steps_of(optimizer)


def peft():
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(task_type="CAUSAL_LM", lora_dropout=0.1, use_dora=True)
    model = get_peft_model(llama(dtype=torch.bfloat16).cuda(), config)
    return train(model, lambda: model(**batch()).loss, foreach=False)


def lightning():
    import lightning as L

    class Classifier(L.LightningModule):
        def __init__(self):
            super().__init__()
            self.layers = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10))

        def training_step(self, pair):
            return F.cross_entropy(self.layers(pair[0]), pair[1])

        def validation_step(self, pair):
            self.log("loss", self.training_step(pair), prog_bar=True)

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters())

        def on_train_end(self):
            self.steps = steps_of(self.optimizers())

    loader = torch.utils.data.DataLoader([(torch.randn(64), 1)] * 8 * STEPS, 8)
    model = Classifier()
    L.Trainer(max_epochs=1, precision="16-mixed", gradient_clip_val=1).fit(model, loader, loader)
    return model.steps


def torchvision():
    from torchvision.models import resnet18

    with torch.device("cuda"):
        model, images = resnet18().to(memory_format=torch.channels_last), torch.rand(2, 3, 64, 64)
    torch.backends.cudnn.benchmark = True
    steps = train(model, lambda: model(images).logsumexp(1).mean())
    torch.backends.cudnn.benchmark = False
    return steps


def diffusers():
    from diffusers import DDPMPipeline, DDPMScheduler, DPMSolverMultistepScheduler, UNet2DModel

    blocks = {"down_block_types": ["AttnDownBlock2D"], "up_block_types": ["AttnUpBlock2D"]}
    model = UNet2DModel(16, layers_per_block=1, block_out_channels=[32], **blocks).cuda()
    images, scheduler = torch.rand(2, 3, 16, 16).cuda(), DDPMScheduler()

    def loss():
        noise, times = torch.randn_like(images), torch.randint(1000, (2,), device="cuda")
        return F.mse_loss(model(scheduler.add_noise(images, noise, times), times).sample, noise)

    steps = train(model, loss)
    for each in scheduler, DPMSolverMultistepScheduler():
        assert DDPMPipeline(model, each)(num_inference_steps=3).images[0].size == (16, 16)
    return steps


def bitsandbytes():
    import bitsandbytes as bnb
    from peft import LoraConfig, get_peft_model, prepare_model_for_kbit_training
    from transformers import AutoModelForCausalLM, BitsAndBytesConfig

    llama().save_pretrained("small")
    found = []
    for setting, kind in (
        ({"load_in_4bit": True, "bnb_4bit_use_double_quant": True}, bnb.optim.PagedAdamW8bit),
        ({"load_in_8bit": True}, bnb.optim.AdamW8bit),
    ):
        config = BitsAndBytesConfig(**setting)
        model = AutoModelForCausalLM.from_pretrained("small", quantization_config=config)
        model = get_peft_model(prepare_model_for_kbit_training(model), LoraConfig())
        found += train(model, lambda model=model: model(**batch()).loss, kind)
    return found


def attention():
    """The peak of each back end, in matrices of scores."""
    from torch.nn.attention import SDPBackend, sdpa_kernel

    found = {}
    query = torch.randn(1, 4, 4096, 64, device="cuda", dtype=torch.half, requires_grad=True)
    for name in "MATH", "FLASH_ATTENTION", "EFFICIENT_ATTENTION", "CUDNN_ATTENTION":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        with sdpa_kernel(getattr(SDPBackend, name)):
            F.scaled_dot_product_attention(query, query, query, is_causal=True).sum().backward()
        found[name] = (torch.cuda.max_memory_allocated() - before) / (4 * 4096 * 4096 * 2)
    return found


def flex_attention():
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    query = torch.randn(1, 4, 4096, 16, device="cuda", dtype=torch.half)
    mask = create_block_mask(lambda b, h, q, k: q >= k, None, None, 4096, 4096)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    torch.compile(flex_attention)(query, query, query, block_mask=mask)
    return (torch.cuda.max_memory_allocated() - before) / (4 * 4096 * 4096 * 2)


def perceptron():
    return nn.Sequential(nn.Linear(256, 256), nn.GELU(), nn.Linear(256, 8)).cuda()


def compiled():
    model = torch.compile(perceptron(), mode="reduce-overhead")
    steps = train(model, lambda: model(torch.randn(16, 256, device="cuda")).sum())
    assert not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]
    return steps


def graphs():
    inputs = torch.randn(16, 256, device="cuda")
    model = torch.cuda.make_graphed_callables(perceptron(), (inputs,))
    return train(model, lambda: model(inputs).sum())


def generate():
    model, ids = llama(dtype=torch.half).cuda(), batch()["input_ids"]
    ways = [{"cache_implementation": name} for name in ("static", "offloaded")]
    given = {"max_new_tokens": 5, "disable_compile": True}
    return [model.generate(ids, **given, **way).shape[1] for way in ways]


def algebra():
    """It is profiled too, which must not get in the way."""
    with torch.profiler.profile():
        matrix = torch.tensor([[2.0, 0], [0, 4]], device="cuda")
        nn.init.orthogonal_(torch.empty(64, 64, device="cuda"))
        return torch.linalg.inv(matrix).tolist(), torch.fft.rfft(matrix[0]).real.tolist()


def numbers():
    """Operators whose first argument, or whose only other one, is a plain number."""
    found = []
    for device in "cpu", "cuda":
        x = torch.arange(1, 4, device=device)
        results = [2**x, 2.0 ** x.float(), torch.isin(2, x), torch.isin(x, 2), 7 % x, 7 // x]
        results += [torch.bucketize(2, x), torch.searchsorted(x, 2), torch.where(x > 1, 0, x)]
        results += [torch.where(x > 1, 0, 5), 1 << x, torch.float_power(2, x), torch.xlogy(0, x)]
        found.append([each.tolist() for each in results])
    return found


def recurrent():
    nn.LSTM(8, 8).cuda()(torch.ones(4, 8, device="cuda"))


def spectrum():
    torch.fft.rfft(torch.ones(1 << 20, device="cuda"))


for case in sys.argv[1:]:
    try:
        result = globals()[case]()
    except Exception:
        result = traceback.format_exc()
    print("\n" + json.dumps({"case": case, "result": result}))
    gc.collect()
