package hosts

import "github.com/mcp-shakedown/shakedown/rule"

// measure is something that limits.tsv sets limits to. Its name is the cause of its findings.
type measure struct {
	name string
	rule *rule.Rule
	what string
	// unit is empty where the measure is a yes or no.
	unit  string
	fixes fixes
}

type fixes = map[Framework]string

var measures []*measure

func define(name string, r *rule.Rule, what, unit string, byFramework fixes) *measure {
	m := &measure{name, r, what, unit, fixes{AnyFramework: r.Fix}}
	for framework, fix := range byFramework {
		m.fixes[framework] = fix
	}
	measures = append(measures, m)
	return m
}

var (
	flatFixes = fixes{
		Zod:      "use one z.object with optional fields, or nest the union: z.object({input: z.union([…])})",
		Pydantic: "make the union one parameter of the function, in place of a RootModel",
		Go:       "leave AnyOf, OneOf, AllOf and Not of the root jsonschema.Schema empty, and check in the handler",
	}
	itemsFixes = fixes{
		Zod:      "name the items, as in z.array(z.string()); for a tuple, z.array(T).length(n)",
		Pydantic: "name the items, as in list[str]; for a tuple, Annotated[list[T], Field(min_length=n, max_length=n)]",
		Go:       "use a typed slice such as []string; with mcp-go, add mcp.WithStringItems() or mcp.Items(…)",
	}
	typeFixes = fixes{
		Zod:      "replace z.any() or z.unknown() with a type, or with a z.union of those that you accept",
		Pydantic: "annotate the parameter with a type other than Any, such as dict[str, Any] | str",
		Go:       "give the field a type other than any, such as map[string]any, or a description in a jsonschema tag",
	}
	tupleFixes = fixes{
		Zod:      "replace z.tuple([T, T]) with z.array(T).length(2), or with a z.object",
		Pydantic: "replace tuple[T, T] with Annotated[list[T], Field(min_length=2, max_length=2)]",
	}
)

var (
	rootUnion  = define("root-union", rootCombinator, "anyOf, oneOf or allOf at the root of the schema", "", flatFixes)
	rootNot    = define("root-not", rootCombinator, "not at the root of the schema", "", flatFixes)
	lookaround = define("lookaround", patternUnsupported, "a pattern with a lookahead or lookbehind", "", fixes{
		Zod:      "for an address, z.email({pattern: z.regexes.html5Email}); else move the check into .refine()",
		Pydantic: "move the check from Field(pattern=…) into an AfterValidator",
		Go:       "drop Pattern from the schema, and check in the handler",
	})
	noItems             = define("no-items", arrayWithoutItems, "an array without items", "", itemsFixes)
	noItemsInDefinition = define("no-items-in-definition", arrayWithoutItems, "an array without items", "", itemsFixes)
	booleanArgument     = define("boolean-argument", booleanSchema, "an argument whose schema is a boolean", "", typeFixes)
	booleanMember       = define("boolean-member", booleanSchema, "a member whose schema is a boolean", "", typeFixes)
	argumentName        = define("argument-name", propertyName, "an argument name outside [a-zA-Z0-9_.-]{1,64}", "", fixes{
		Zod:      "rename the key in z.object, and map it back where you call the API",
		Pydantic: "use serialization_alias in place of alias, so that the schema has the plain name",
		Go:       "change the field's json tag, and map it back where you call the API",
	})
	itemsList      = define("items-list", tupleItems, "items as a list, the tuple of draft-07", "", tupleFixes)
	nameCharacters = define("name-characters", toolName, "a name with characters outside [a-zA-Z0-9_-]", "", nil)
	nameLength     = define("name-length", toolName, "a long name", "characters", nil)
	nameWithServer = define("name-with-server", toolName, "a name that is long with the server's", "characters", nil)
	nameWithPrefix = define("name-with-prefix", toolName, "a name that is long with its prefix", "characters", nil)
	noDescription  = define("empty-description", emptyDescription, "an empty description", "", fixes{
		Pydantic: "give the function a docstring",
	})
	exclusiveBound = define("exclusive-bound", keywordUnsupported, "an exclusive bound", "", fixes{
		Zod:      "replace .positive(), .gt() or .lt() with .min() or .max()",
		Pydantic: "replace gt= or lt= with ge= or le=",
		Go:       "set Minimum or Maximum in place of ExclusiveMinimum or ExclusiveMaximum",
	})
	enumNotText = define("enum-not-text", keywordUnsupported, "an enum of values that are not text", "", fixes{
		Zod:      "use z.number().int().min(a).max(b), or z.enum of strings",
		Pydantic: "use int with Field(ge=a, le=b), or a Literal of strings",
	})
	outputDialect = define("output-dialect", outputSchemaDialect, "an output schema tagged as draft-07", "", fixes{
		Zod: "version 1 of the TypeScript SDK writes the tag; move to version 2, or drop $schema from tools/list",
	})
	outputTuple        = define("output-tuple", closedOutputTuple, "prefixItems with items: false", "", tupleFixes)
	untypedArgument    = define("untyped-argument", untypedParameter, "an argument without a type", "", typeFixes)
	schemaBytes        = define("schema-bytes", schemaTrimmed, "a large input schema", "bytes", nil)
	descriptionLength  = define("description-length", descriptionCut, "a long description", "characters", nil)
	instructionsLength = define("instructions-length", descriptionCut, "a long text of instructions", "characters", nil)
	toolCount          = define("tool-count", tooManyTools, "a long list of tools", "tools", nil)
	laterPages         = define("later-pages", toolsPaged, "a second page of tools", "", fixes{
		Go: "raise ServerOptions.PageSize above the number of tools",
	})
	resultTokens   = define("result-tokens", resultTooLarge, "a result of many tokens", "tokens", nil)
	resultLength   = define("result-length", resultTooLarge, "a long result", "characters", nil)
	onlyInText     = define("only-in-text", structuredDiffers, "text that structuredContent lacks", "", nil)
	onlyStructured = define("only-structured", structuredDiffers, "structuredContent that the text lacks", "", nil)
	otherImage     = define("image-type", imageType, "an image that is not PNG, JPEG, GIF or WebP", "", nil)
	replyTime      = define("reply-ms", tooSlow, "a slow reply", "milliseconds", nil)
)
