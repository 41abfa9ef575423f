package gate

type answers = map[string]string

var layouts = map[string]layout{
	"1: .git and .env": {
		`p/.git/f; p/s/a/SKILL.md; p/s/a/d/.env; p/s/a/.env.example; p/s/a/.envs/f; p/s/a/git -> ../../.git/f; p/s/a/.env.l -> SKILL.md
		p/s/a/GIT~1/f; p/s/.env.d/SKILL.md; p/s/a/.env.link -> d`, "",
		answers{
			"read p/s/a d/.env": ".env", "read p/s/a .envs/f": ".env", "read p/s/a .envs": ".env", "read p/s/a .env.l": ".env",
			"read p/s/a .env.example": "ok", "read p/s/a git": ".git", "read p/s/a GIT~1/f": ".git", "skill p/s/.env.d": ".env",
			"inspect p/s/a/d/.env": "ok", "inspect p/s/a/.envs": "ok", "inspect p/.git/f": ".git", "trace p/s/a/d/.env": "ok",
		},
	},
	"1: the paths that the user chose": {
		`.envs/a/SKILL.md; .envs/a/f; .envs/a/.env; .envs/b/SKILL.md; home/s/a -> ../../.envs/a; home/s/b -> ../../.envs/b
		.env/SKILL.md; home/s/c -> ../../.env; m/.git/w/s/d/SKILL.md`, "approve .envs/a; approve .env; root m/.git/w/s m/.git/w",
		answers{"read home/s/a f": "ok", "read home/s/a .env": ".env", "skill home/s/b": ".env", "read home/s/c .": "ok", "skill m/.git/w/s/d": "ok"},
	},
	"1: home's own path": {"home/.envs/x -> ../../ok; ok/a/SKILL.md; .env/me/s -> ../../ok", "home .env/me; default .env/me/s", answers{"skill .env/me/s/a": "ok"}},
	"1: beyond the fence": {
		`ok/a/SKILL.md; ok/a/.git/f; p/s/a -> ../../ok/a; .envs/b/SKILL.md -> ../../ok/a/SKILL.md; home/s/b -> ../../.envs/b
		p/.git/; +p/A.md; p/.env`, "approve ok; approve .envs/b",
		answers{"read p/s/a .git/f": ".git", "skill home/s/b": "ok", "trace p/.env p/A.md": "unshared"},
	},
	"2: a folder of links, as Nix and Stow make": {
		`out/SKILL.md -> ../ok/a/SKILL.md; out/own; ok/a/SKILL.md; ok/a/f; ok/a/back -> ../../out/own; home/s/a -> ../../out
		home/s/b/SKILL.md -> ../../../ok/a/SKILL.md`, "approve ok",
		answers{"read home/s/a f": "ok", "read home/s/a back": "outside", "read home/s/b ..": "ok", "invalid home/s/a f": "outside"},
	},
	"2: what is offered": {
		`new/a/SKILL.md; new/self/SKILL.md -> README.md; new/self/README.md; new/far/SKILL.md -> ../self/README.md; new/pipe/SKILL.md|
		home/s/new -> ../../new; home/SKILL.md; home/s/up -> ..; home/s/bare -> ../../new/a/SKILL.md; home/s/text -> t.md; home/s/t.md`, "",
		answers{
			"skill home/s/new/a": "approve new/a", "skill home/s/new/self": "approve new/self", "skill home/s/new/far": "outside",
			"skill home/s/new/pipe": "not-regular", "search home/s/new": "outside", "skill home/s/up": "outside",
			"skill home/s/bare": "approve new/a", "skill home/s/text": "outside",
		},
	},
	"2: approvals, extra directories and other roots": {
		`ok/a/SKILL.md; more/b/SKILL.md; p/s/c/SKILL.md; home/s/a -> ../../ok/a; home/s/b -> ../../more/b; home/s/c -> ../../p/s/c
		home/s/d -> ../../p/d; p/d/SKILL.md`, "approve ok; extra more",
		answers{"skill home/s/a": "ok", "skill home/s/b": "ok", "skill home/s/c": "ok", "skill home/s/d": "approve p/d"},
	},
	"3: a project's links": {
		`ok/a/SKILL.md; ok/a/f; ok/key; ok/text.md; p/s/a -> ../../ok/a; p/s/b/SKILL.md -> ../../../ok/a/SKILL.md; p/s/b/f -> ../../../ok/a/f
		p/s/b/key -> ../../../ok/key; p/s/c/SKILL.md -> ../../../ok/text.md; p/s/group -> ../../ok; p/s/top -> ..; ok/a/shared -> ../key`, "approve ok",
		answers{
			"read p/s/a f": "ok", "read p/s/a shared": "ok", "read p/s/b f": "ok", "read p/s/b key": "outside", "skill p/s/c": "outside",
			"search p/s/group": "ok", "search p/s/top": "outside", "search p/s/b": "ok",
		},
	},
	"3: the project's untracked links": {
		`p/.git/; ok/a/SKILL.md; ok/b/SKILL.md; ok/text.md; p/s/a/SKILL.md -> ../../../ok/a/SKILL.md; p/s/a/l -> ../../../ok/b/SKILL.md
		p/s/c/SKILL.md -> ../../../ok/text.md`, "approve ok",
		answers{"read p/s/a l": "outside", "skill p/s/c": "outside"},
	},
	"3: what is only hashed or inspected": {
		"p/.git/; p/c/.git/; +p/c/l -> ../f; p/f; +p/d/l -> ../f", "", answers{"folder p c/l": "ok", "folder p/d l": "outside", "inspect p/c/l": "ok"},
	},
	"3: a clone's links": {
		`ok/key; ok/text.md; ok/c/.git/; +ok/c/a/SKILL.md; +ok/c/a/key -> ../../key; +ok/c/b/SKILL.md -> ../../text.md; home/s/c -> ../../ok/c
		ok/c/d/SKILL.md -> ../../mine/SKILL.md; ok/mine/SKILL.md; +ok/c/d/key -> ../../key; ok/c/a/mine -> ../../mine/SKILL.md
		ok/c/e/SKILL.md -> ../../text.md`, "approve ok",
		answers{
			"read home/s/c/a key": "outside", "skill home/s/c/b": "outside", "skill home/s/c/d": "ok", "read home/s/c/d key": "outside",
			"skill home/s/c/e": "ok", "read home/s/c/a mine": "outside",
		},
	},
	"3: a root that a clone leads out": {
		"c/.git/; +c/s -> ../out; home/s -> ../c/s; out/a/SKILL.md", "", answers{"search home/s": "outside"},
	},
	"3: a root that the user's untracked link leads out": {
		"c/.git/; c/s -> ../out; home/s -> ../c/s; out/a/SKILL.md", "", answers{"search home/s": "ok"},
	},
	"3: a default root that is itself a link": {
		"p/.git/; +p/h/s -> ../../out; via -> p/h; out/a/SKILL.md; +p/h/t -> ../../other; other/", "default via/s; root via/t",
		answers{"search via/s": "ok", "search via/t": "outside"},
	},
	"3: roots that are not searched": {
		`home/s -> .; p/s -> ..; p/SKILL.md; p/f -> ../out; out/s/; moved -> out; git/.git/; plain/SKILL.md; ok/SKILL.md; home/x -> .; p/t -> .`,
		"root p/f/s p/f; typed moved/s moved; root p/t p; in-place plain plain; in-place ok ok; approve ok",
		answers{
			"skill plain": "outside: exactly that folder", "search home/s": "outside", "search p/f/s": "outside", "search moved/s": "outside", "skill p/t": "outside",
			"skill ok": "ok",
		},
	},
	"3: a root that the project leads out": {
		"p/s -> ../ok; ok/a/SKILL.md -> text.md; ok/a/text.md; ok/b/SKILL.md", "approve ok",
		answers{"search p/s": "ok", "skill p/s/a": "outside", "skill p/s/b": "ok"},
	},
	"3: a top that the user chose": {
		"p/s/top -> ..; c/s/top -> ..; d/s/top -> ..; home/s/p -> ../../p", "approve p; root c c; root c/s c; root d/s d",
		answers{"search p/s/top": "ok", "search c/s/top": "ok", "search d/s/top": "outside"},
	},
	"3: a top that the user's link leads to": {
		"home/s/c -> ../../ok/c; ok/c/s/", "approve ok; root ok/c/s ok/c", answers{"search home/s/c": "ok"},
	},
	"4: collections": {
		`home/s/a/SKILL.md; home/s/shared; home/s/a/l -> ../shared; home/s/a/far -> ../../../ok/shared; ok/shared; ok/b/SKILL.md; home/s/b -> ../../ok/b
		ok/n/c/SKILL.md; ok/n/shared; home/s/c -> ../../ok/n/c; more/d/SKILL.md; more/shared; home/s/d -> ../../more/d
		one/SKILL.md; home/s/one -> ../../one; home/s/whole/.git/; home/s/whole/SKILL.md; home/s/whole/f
		home/s/k/.git/; home/s/k/e/SKILL.md; +home/s/k/shared; home/key`, "approve ok; approve ok/n; extra more; approve one",
		answers{
			"read home/s/a l": "ok", "read home/s/a ../shared": "ok", "read home/s/a ..": "ok", "read home/s/a ../..": "outside", "read home/s/a far": "outside: which is not allowed",
			"read home/s/a ../../key": `outside: s"`, "read home/s/a ../../s/shared": "outside", "read home/s/b ../shared": "ok",
			"read home/s/c ../shared": "ok", "read home/s/c ../../shared": "outside", "read home/s/d ../shared": "ok",
			"read home/s/one ../ok/shared": "outside: no collection", "read home/s/whole ../shared": "outside", "read home/s/whole f": "ok",
			"read home/s/k/e ../shared": "ok", "read home/s/k/e ../../shared": "outside",
			"read home/s/a ../../../../../../../../../../../../../../../../f": "outside",
		},
	},
	"4: a collection that is not approved": {
		"c/.git/; c/a/SKILL.md; +c/shared; home/s/a -> ../../c/a; c/a/out -> ../../out; out", "approve c/a",
		answers{"read home/s/a ../shared": "approve c", "read home/s/a ..": "approve c", "read home/s/a out": "outside"},
	},
	"4: where a name may not climb": {
		`home/s/a/SKILL.md; home/s/a/.own; home/s/.dot/f; home/s/d/.f; home/s/d/f; home/s/DOT~1; home/s/b/SKILL.md; home/s/b/d/f; home/s/known/f
		home/s/loads/SKILL.md; home/s/loads/in/SKILL.md; home/s/b/out -> ../d/f; home/s/d/in -> ../b/d/f; home/s/a/l -> ../b/d/f`, "",
		answers{
			"read home/s/a .own": "ok", "read home/s/a ../.dot/f": "outside", "read home/s/a ../d/.f": "outside", "read home/s/a ../DOT~1": "outside",
			"read home/s/a ../d/f": "ok", "read home/s/a ../b/d/f": "outside", "read home/s/a ../known/f": "outside",
			"read home/s/a ../loads/in/SKILL.md": "ok", "read home/s/a ../b/out": "outside", "read home/s/a ../d/in": "outside",
			"read home/s/a l": "ok", "read home/s/a ../none/f": "missing",
		},
	},
	"4: plugins": {
		`home/copy/s/a/SKILL.md; home/copy/shared; plain/s/a/SKILL.md; plain/shared; plain/s/shared; git/.git/; git/s/a/SKILL.md; +git/shared
		git/s/key; host/s/a/SKILL.md; host/shared; ok/whole/SKILL.md; ok/whole/f; ok/shared; ok/top/s/top -> ..; ok/top/SKILL.md; ok/top/f`,
		"copy home/copy/s home/copy; in-place plain/s plain; in-place git/s git; root host/s host; approve ok; copy ok/whole ok/whole; root ok/top/s ok/top",
		answers{
			"read home/copy/s/a ../../shared": "ok", "read plain/s/a ../../shared": "outside", "read plain/s/a ../shared": "ok",
			"read git/s/a ../../shared": "ok", "read git/s/a ../key": "unshared", "read host/s/a ../../shared": "outside",
			"read ok/whole f": "ok", "read ok/whole ../shared": "outside",
		},
	},
	"4: the host's files": {
		"b/a/SKILL.md; b/shared; b/other/SKILL.md; b/a/text.md; key", "host b",
		answers{"read b/a ../shared": "ok", "read b/a ../../key": "outside", "read b/a ../other/SKILL.md": "outside", "stray b/a text.md": "ok"},
	},
	"5: a shipped skill": {
		`p/.git/; +p/s/api -> ../api; +p/api/SKILL.md; +p/api/d/ref; p/api/key; p/api/private/key; +p/shared; p/secret; +p/api/l -> ../secret
		+p/s/a/SKILL.md; p/s/a/new; p/s/new; +p/s/a/l -> ../../shared`, "",
		answers{
			"read p/s/api d/ref": "ok", "read p/s/api d": "ok", "read p/s/api key": `approve p/api: "git add" it`,
			"read p/s/api private": "approve p/api", "read p/s/api ../shared": "ok", "read p/s/api ../secret": `unshared: "git add" it`,
			"read p/s/api l": "unshared", "read p/s/api none": "missing", "read p/s/a new": "ok", "read p/s/a ../new": "ok", "read p/s/a l": "ok",
		},
	},
	"5: the user's own skills": {
		`p/.git/; +p/s/l -> ..; p/new/SKILL.md; p/new/f; +p/exact/SKILL.md; p/exact/f; +p/wide/a/SKILL.md; p/wide/a/f
		+p/api/SKILL.md -> ../new/SKILL.md; p/api/key; +p/api/f -> ../new/f; p/draft/SKILL.md -> ../docs/d.md; p/docs/d.md; p/draft/f
		c/.git/; +c/a/SKILL.md; c/a/f; c/key; home/s/a -> ../../c/a; p/s/bare -> ../new/SKILL.md; +p/own/SKILL.md -> ../docs/d.md
		p/s/draft -> ../draft; p/in/SKILL.md -> d.md; p/in/d.md`,
		"approve p/exact; approve p/wide; approve c",
		answers{
			"read p/s/l/new f": "ok", "read p/s/l/exact f": "ok", "read p/s/l/wide/a f": "approve p/wide/a", "read p/s/l/api key": "approve p/api",
			"read p/s/l/api f": "ok", "read p/s/draft f": "ok", "read p/s/draft SKILL.md": "ok", "read home/s/a f": "ok",
			"read home/s/a ../key": "unshared", "read p/s/bare f": "ok", "read p/s/bare .": "ok", "skill p/s/l/own": "unshared", "skill p/s/l/in": "ok",
			"stray p/s/l/docs d.md": "unshared", "stray home/s/a f": "unshared", "invalid p/s/l/api f": "unshared",
			"invalid p/s/l/own SKILL.md": "unshared",
		},
	},
	"5: a SKILL.md of another name": {
		`p/.git/; +p/s/a/SKILL.md -> ../../a.md; +p/a.md; p/key; +p/s/b/SKILL.md -> ../new.md; p/s/new.md; +p/s/a/key -> ../../key`, "",
		answers{"read p/s/a SKILL.md": "ok", "read p/s/a key": "approve p", "skill p/s/b": "ok", "stray p/s new.md": "ok"},
	},
	"5: roots that a link chose": {
		`p/.git/; +p/s -> infra; +p/infra/a/SKILL.md; p/infra/key; p/t -> mine; +p/mine/a/SKILL.md; p/mine/new; p/u -> via; +p/via -> more
		+p/more/a/SKILL.md; p/more/key; +p/kit/a/SKILL.md; p/kit/key`, "root p/t p; root p/u p; project p/kit p",
		answers{"read p/s/a ../key": "unshared", "read p/t/a ../new": "ok", "read p/u/a ../key": "unshared", "read p/kit/a ../key": "unshared"},
	},
	"5: a user's root in a checkout": {
		"c/.git/; +c/s/a/SKILL.md; c/s/new; home/s -> ../c/s; c/s/k/.git/; +c/s/k/b/SKILL.md; c/s/k/key; d/.git/; +d/a/SKILL.md; d/key", "root d",
		answers{"read home/s/a ../new": "ok", "read home/s/k/b ../key": "unshared", "read d/a ../key": "unshared"},
	},
	"5: an untracked top": {
		"p/.git/; p/SKILL.md; p/f; +p/s/shipped -> ..; p/s/mine -> ..", "",
		answers{"skill p/s/shipped": "approve p", "skill p/s/mine": "ok", "read p/s/mine f": "approve p", "read p/s/mine SKILL.md": "ok"},
	},
	"5: a shipped top": {
		"p/.git/; +p/SKILL.md; +p/f; p/key; +p/s/top -> ..", "root p p",
		answers{"read p/s/top f": "ok", "read p/s/top key": "approve p", "read p .": "ok"},
	},
	"5: an approved top": {
		"p/.git/; p/SKILL.md; p/f; +p/s/top -> ..; +p/s/bare -> ../SKILL.md; +p/s/a/SKILL.md -> ../../f", "approve p; pin elsewhere",
		answers{"read p/s/top f": "ok", "skill p/s/bare": "ok", "skill p/s/a": "unshared", "instruction p/f": "ok"},
	},
	"5: an approved parent": {
		"SKILL.md; p/.git/; p/key; f; +p/s/up -> ../..", "approve .", answers{"read p/s/up f": "ok", "read p/s/up p/key": "unshared"},
	},
	"5: the top of another fence": {
		"c/.git/; +c/SKILL.md; c/key; +c/s/top -> ..; d/.git/; +d/SKILL.md; d/f", "typed c/s c; typed d d",
		answers{"read c/s/top key": "approve c", "read d f": "ok"},
	},
	"5: a host's project": {
		"c/.git/; +c/api/SKILL.md; c/api/f; +c/s/api -> ../api; d/.git/; +d/api/SKILL.md; d/api/f; +d/s/api -> ../api",
		"no-project; project c/s c; typed-project d/s d", answers{"read c/s/api f": "approve c/api", "read d/s/api f": "ok"},
	},
	"5: a private clone in the project": {
		`p/.git/; p/v/c/.git/; +p/v/c/key; +p/v/c/b/SKILL.md; +p/v/c/b/f; +p/v/SKILL.md; +p/s/v -> ../v; +p/s/a/SKILL.md; +p/s/a/l -> ../../v/c/key
		+p/s/b -> ../v/c/b; +p/s/e/SKILL.md -> ../../v/c/b/SKILL.md; +p/s/e/f -> ../../v/c/b/f; +p/shared; +p/s/k/SKILL.md -> ../../v/c/key`, "",
		answers{
			"read p/s/a l": "unshared: belongs to another checkout", "read p/s/v c/key": "approve p/v", "read p/s/b f": "ok",
			"read p/s/e f": "ok", "skill p/s/k": "unshared",
		},
	},
	"5: a pull into a private clone": {
		`p/.git/; p/c/.git/; ^p/c/SKILL.md; p/c/key; +p/c/theirs; +p/s/c -> ../c; p/d/.git/; +p/d/k/a/SKILL.md; +p/d/k/a/f; +p/d/key; +p/t -> d/k
		p/s/mine -> ../d/k/a; +p/d/k/text.md; p/s/draft/SKILL.md; p/d/k/new/SKILL.md; p/s/new -> ../d/k/new`, "root p/t p",
		answers{
			"read p/s/c key": "approve p/c", "read p/s/c theirs": "approve p/c: belongs to another checkout", "read p/t/a f": "ok",
			"read p/t/a ../../key": "unshared", "read p/s/mine ../../key": "ok", "stray p/t text.md": "unshared",
			"read p/s/draft ../../d/key": "unshared", "read p/s/new ../../key": "ok",
		},
	},
	"5: a checkout that the project also tracks": {
		"p/.git/; p/s/c -> ../c; p/c/.git/; ^p/c/SKILL.md; ^p/c/f; p/c/key", "", answers{"read p/s/c f": "ok", "read p/s/c key": "approve p/c"},
	},
	"5: dotfiles that ship a link to a collection": {
		"home/s/.git/; +home/s/a -> ../../c/a; c/.git/; +c/a/SKILL.md; +c/shared", "approve c", answers{"read home/s/a ../shared": "ok"},
	},
	"5: a plugin's copy in the user's dotfiles": {
		"home/c/.git/; home/c/kit/s/a/SKILL.md; home/c/kit/shared; home/c/git/.git/; +home/c/git/s/a/SKILL.md; home/c/git/key; home/c/git/s/new",
		"copy home/c/kit/s home/c/kit; copy home/c/git/s home/c/git",
		answers{"read home/c/kit/s/a ../../shared": "ok", "read home/c/git/s/a ../../key": "unshared", "read home/c/git/s/a ../new": "ok"},
	},
	"5: what is no plugin's copy": {
		`c/.git/; +c/kit/s -> real; +c/kit/real/a/SKILL.md; c/kit/real/key; home/kit/s/b -> ../../../d/b; d/.git/; +d/b/SKILL.md; d/key`,
		"root c/kit/s c/kit; copy home/kit/s home/kit; approve d",
		answers{"read c/kit/s/a ../key": "unshared", "read home/kit/s/b ../key": "unshared"},
	},
	"5: a draft that the user links to": {
		`c/.git/; c/draft.md; +c/shipped.md; home/s/a/SKILL.md -> ../../../c/draft.md; home/s/c -> ../../c; p/.git/; p/SKILL.md
		p/s/bare -> ../SKILL.md; +p/s/a/SKILL.md; +p/s/a/l -> ../../new/SKILL.md; p/new/SKILL.md; +p/A.md -> new/SKILL.md`, "approve c",
		answers{
			"skill home/s/a": "ok", "stray home/s/c shipped.md": "ok", "skill p/s/bare": "ok", "read p/s/a l": "unshared",
			"instruction p/A.md": "unshared",
		},
	},
	"5: roots in a project that is no checkout": {
		"home/s -> ../p/mine; p/mine/a/SKILL.md; p/mine/shared; p/mine/c/.git/; +p/mine/c/f; p/l -> mine/c/f", "",
		answers{"read home/s/a ../shared": "ok", "read home/s/a ../c/f": "ok", "trace p/l": "ok"},
	},
	"5: a skill around a project that is no checkout": {
		"ok/SKILL.md; ok/w/key; ok/w/s/up -> ../..", "approve ok; project ok/w/s ok/w", answers{"read ok/w/s/up w/key": "approve ok"},
	},
	"5: why a file is not shared": {
		"p/.git/index.lock; +p/s/a/SKILL.md; p/new; +p/CASE; p/case", "",
		answers{"read p/s/a ../../new": "unshared: has just changed", "read p/s/a ../../case": "unshared: lists it otherwise"},
	},
	"5: a workspace of clones": {
		"p/s/a/SKILL.md; p/c/.git/; +p/c/f; +p/c/A.md; +p/c/.mcp.json; p/.mcp.json -> c/.mcp.json; p/A.md; p/s/b -> ../c/b; +p/c/b/SKILL.md; p/key", "",
		answers{
			"instruction p/c/A.md p/A.md": "ok", "instruction p/c/f p/A.md": "unshared", "settings p/.mcp.json": "ok",
			"read p/s/a ../../c/f": "unshared", "read p/s/b ../f": "ok", "read p/s/b ../../key": "outside", "trace p/c/f p/A.md": "ok",
		},
	},
	"5: a skill in which the user works": {
		"p/SKILL.md; p/f; home/s/a -> ../../p; ok/SKILL.md", "approve .", answers{"read home/s/a f": "ok"},
	},
	"5: a clone beside the user's skill": {
		"home/s/a/SKILL.md; home/s/c/.git/; +home/s/c/f; home/s/c/key", "", answers{"read home/s/a ../c/f": "ok", "read home/s/a ../c/key": "unshared"},
	},
	"5: a damaged index": {
		"p/.git/index=junk; p/s/a/SKILL.md; p/s/a/f; p/s/b -> ../b; p/b/SKILL.md; p/b/f; p/b/pipe|; p/s/a/l -> ../../b/f", "",
		answers{"read p/s/a f": "ok", "read p/s/b f": "approve p/b", "read p/s/a l": "unshared: it is damaged", "read p/s/b pipe": "not-regular"},
	},
	"5: a project that is no checkout": {
		`p/s -> skills; p/skills/a -> ../a; p/a/SKILL.md; p/a/f; p/skills/shared; p/key; p/more/f
		p/skills/b/SKILL.md -> ../../key`, "extra p/more",
		answers{
			"read p/s/a f": "ok", "read p/s/a ../skills/shared": "ok", "skill p/s/b": "ok",
			"read p/s/a ../more/f": "outside",
		},
	},
	"5: a top that is no checkout": {"p/SKILL.md; p/key; p/s/top -> ..", "", answers{"read p/s/top key": "approve p: which is not approved"}},
	"6: a gated project": {
		`p/s/a/SKILL.md; p/s/b/SKILL.md; p/s/b/f; p/s/b/l -> ../shared; p/s/shared; p/s/c -> ../ok/c; p/ok/c/SKILL.md; p/ok/c/l -> ../../x/l
		p/x/l -> ../ok/c/SKILL.md; home/s/a -> ../../p/s/a; home/s/c -> ../../p/ok/c; home/s/own/SKILL.md; p/more/d/SKILL.md; home/s/d -> ../../p/more/d
		p/t/b -> ../s/b; p/t/renamed -> ../s/b; p/u/b -> ../s/b; p/t/own -> ../../home/s/own; p/t/e -> ../s/e; p/s/e/SKILL.md -> ../b/SKILL.md
		p/steered -> y; p/y/g/SKILL.md; home/s/g -> ../../p/y/g`,
		"gate; approve p/s/b; approve p/ok; extra p/more; extra p/steered; root p/t p; project p/u p",
		answers{
			"search p/s": "ok", "skill p/s/a": "approve p/s/a", "read p/s/b f": "ok", "read p/s/b l": "approve p/s", "skill p/s/c": "approve p/s",
			"skill home/s/a": "approve p/s/a", "skill home/s/c": "ok", "read home/s/c l": "approve p/x", "skill home/s/own": "ok",
			"skill home/s/d": "ok", "read p/t/b f": "ok", "skill p/t/renamed": "approve p/t", "skill p/u/b": "approve p/u",
			"skill p/t/own": "approve p/t", "skill p/t/e": "approve p/s/e", "skill home/s/g": "approve p/y/g",
		},
	},
	"6: a link that renames a root": {
		"p/s/SKILL.md; p/t/words -> ../s", "gate; approve p/s; root p/t p", answers{"skill p/t/words": "approve p/t"},
	},
	"7: pins": {
		`home/s/a/SKILL.md; home/s/a/f; home/s/a/changed=x; home/s/a/added; home/s/a/d; home/s/a/new/; home/s/a/out -> ../shared; home/s/shared
		home/s/b/SKILL.md; home/s/A/f -> ../a/f; home/s/b/l -> ../A/f; home/s/c/SKILL.md; home/s/a/key -> ../../key; home/key; home/s/lib/f`,
		"pin home/s/a SKILL.md changed d/f f; damaged-pin home/s/c; pin home/s/lib f",
		answers{
			"read home/s/a f": "ok", "read home/s/a changed": "changed", "read home/s/a added": "changed", "read home/s/a d": "changed",
			"read home/s/a new": "changed", "read home/s/a .": "ok", "read home/s/a out": "changed: which is pinned", "read home/s/b l": "ok", "skill home/s/c": "changed: its pin is damaged",
			"search home/s/c": "ok", "read home/s/a key": "outside", "read home/s/a ../shared": "changed", "read home/s/a ../lib/f": "ok",
			"read home/s/b ../shared": "ok", "read home/s/a ../none": "missing",
		},
	},
	"7: names under a pin": {
		`home/s/a/SKILL.md; home/s/a/d/f; home/s/a/l -> d; home/s/a/b/; home/s/a/far -> ../shared; home/s/shared; home/s/b/SKILL.md; home/s/b/x
		home/s/B/SKILL.md; home/s/B/y; home/s/c/SKILL.md; home/s/C/f -> f2; home/s/C/f2; home/s/e/SKILL.md; home/s/e/l -> ../C/f
		home/s/C/new; home/s/e/new -> ../C/new; home/s/g/SKILL.md=x`,
		"pin home/s/a SKILL.md d/f l/f; pin home/s/b SKILL.md x; pin home/s/B SKILL.md y; pin home/s/c SKILL.md f f2; pin home/s/g SKILL.md",
		answers{
			"read home/s/a l/f": "ok", "read home/s/a d": "ok", "read home/s/a b": "changed", "read home/s/b x": "ok", "read home/s/B y": "ok",
			"read home/s/e l": "ok", "read home/s/e new": "changed", "skill home/s/g": "changed",
		},
	},
	"7: a pinned SKILL.md in a folder that is not": {
		"home/s/a/SKILL.md; home/s/b/SKILL.md -> ../a/SKILL.md; home/s/b/f", "pin home/s/a SKILL.md", answers{"read home/s/b f": "ok", "claimed home/s/b f": "changed", "claimed home/s/b SKILL.md": "ok", "claimed home/s/b .": "ok"},
	},
	"7: a pin that a link borrows": {
		`p/.git/; home/s/a/SKILL.md; +p/s/a/SKILL.md -> ../../../home/s/a/SKILL.md; p/s/mine/SKILL.md -> ../../../home/s/a/SKILL.md; +p/s/b/SKILL.md
		+p/s/whole -> ../../home/s/a`, "pin home/s/a SKILL.md; pin p/s/b SKILL.md",
		answers{"claimed p/s/a .": "borrowed", "claimed p/s/mine .": "ok", "claimed p/s/b .": "ok", "claimed p/s/whole .": "ok"},
	},
	"7: a pin beats an approval": {"p/s/a/SKILL.md", "gate; pin p/s/a other", answers{"skill p/s/a": "changed"}},
	"a damaged store": {
		"home/s/a/SKILL.md; b/a/SKILL.md; p/AGENTS.md", "damaged-store; host b",
		answers{"skill home/s/a": "trust-store", "skill b/a": "trust-store", "instruction p/AGENTS.md": "trust-store"},
	},
	"no links": {
		"home/s/a/SKILL.md; home/s/a/l -> SKILL.md; home/s/f; home/s/l -> f; via -> home; l -> home/s; p/l -> d; p/d/s/", "no-links; root via/s; root l; root p/l/s",
		answers{
			"search l": "links", "search p/l/s": "links",
			"read home/s/a l": "links", "read via/s/a ../f": "ok", "read via/s/a ../l": "links", "read via/s/a SKILL.md": "ok",
		},
	},
	"instructions in a checkout": {
		`p/.git/; p/own; +p/shipped.json; p/notes.md; p/key; ok/notes.md; ok/key; +p/to-shipped -> shipped.json; +p/to-notes -> notes.md
		+p/to-ok -> ../ok/notes.md; p/my-notes -> notes.md; p/my-key -> key; p/my-ok -> ../ok/notes.md; p/my-ok-key -> ../ok/key; p/my-far -> ../far.md
		far.md; p/mixed -> to-notes; +p/A.md; p/s/new.md; p/s/new; p/c/.git/; +p/c/f.md; ok/c/.git/; +ok/c/key; +ok/c/l -> f.md; +ok/c/f.md
		p/my-c-key -> ../ok/c/key; p/my-c -> ../ok/c/l; p/d/`, "approve ok",
		answers{
			"instruction p/own": "ok", "instruction p/to-shipped": "ok", "instruction p/to-notes": "unshared", "instruction p/to-ok": "outside",
			"instruction p/my-notes": "ok", "instruction p/my-key": "unshared", "instruction p/my-ok": "ok", "instruction p/my-ok-key": "outside",
			"instruction p/my-far": "outside", "instruction p/mixed": "unshared", "instruction p/shipped.json p/A.md": "ok",
			"instruction p/notes.md p/A.md": "unshared", "instruction p/notes.md p/own": "ok", "instruction p/my-ok p/A.md": "outside",
			"instruction p/s/new.md p/A.md": "ok", "instruction p/s/new p/A.md": "unshared", "instruction p/c/f.md p/A.md": "unshared",
			"instruction p/my-c-key": "unshared", "instruction p/my-c": "ok", "instruction p/d": "not-regular",
			"settings p/my-key": "ok", "settings p/to-notes": "unshared", "settings p/to-shipped": "ok", "settings p/my-ok": "outside",
			"trace p/to-notes": "unshared", "trace p/key p/A.md": "unshared", "trace p/key p/own": "ok", "trace p/d p/A.md": "unshared",
			"inspect p/to-ok": "outside", "inspect p/to-notes": "ok",
		},
	},
	"instructions in no checkout": {
		`p/notes.md; p/key; p/to-notes -> notes.md; p/to-key -> key; p/to-ok -> ../ok/notes.md; ok/notes.md; p/.mcp.json -> c/mcp.json; p/c/mcp.json
		kit/l -> f; kit/f`, "approve ok",
		answers{
			"instruction p/to-notes": "ok", "instruction p/to-key": "outside", "instruction p/to-ok": "outside", "instruction p/key": "ok",
			"settings p/to-key": "outside", "settings p/.mcp.json": "ok", "settings kit/l": "ok", "trace p/to-key": "ok",
		},
	},
	"gated instructions": {
		"p/A.md; p/ok/B.md; p/l -> ok/B.md", "gate; approve p/ok",
		answers{"instruction p/A.md": "approve p", "instruction p/ok/B.md": "ok", "instruction p/l": "approve p"},
	},
}
