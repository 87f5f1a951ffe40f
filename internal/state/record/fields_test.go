package record_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unsafe"
)

// epoch is what the times of the pinned files count from.
const epoch = 1_780_000_000_000

// notStored are the fields that a record does not hold. Any other needs a tag.
var notStored = []string{
	"Incident.Fingerprint", "Incident.gone", "Incident.additions", "timeline.unsaved", "episodes.unsaved", "Set.byID", "Set.decoded", "Set.swept",
	"member.changed", "member.restarted", "member.reworded", "member.dirty", "member.removed", "member.standing", "member.written",
	"Request.Ending", "Request.Echo", // of closings and echoes, which are worked out from tickets
}

// storedFields yields the stored fields of an addressable struct, private ones too.
func storedFields(v reflect.Value, yield func(reflect.StructField, reflect.Value)) {
	for field, value := range v.Fields() {
		if !slices.Contains(notStored, v.Type().Name()+"."+field.Name) {
			yield(field, settable(value))
		}
	}
}

func settable(v reflect.Value) reflect.Value {
	return reflect.NewAt(v.Type(), unsafe.Pointer(v.UnsafeAddr())).Elem()
}

// describe has one line for each stored field that is not zero.
func describe(pointer any) string {
	var out strings.Builder
	var visit func(path string, v reflect.Value)
	visit = func(path string, v reflect.Value) {
		switch at, isTime := v.Interface().(time.Time); {
		case v.IsZero():
		case isTime:
			fmt.Fprintf(&out, "%s at(%d)\n", path, at.UnixMilli()-epoch)
		case v.Type().Name() == "Key" && v.Kind() == reflect.Struct: // the pinned files have its level as a number
			visit(path, v.FieldByName("Level").Convert(reflect.TypeFor[int]()))
			visit(path+".Group", v.FieldByName("Group"))
		case v.Kind() == reflect.Pointer:
			visit(path, v.Elem())
		case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
			for i := range v.Len() {
				visit(fmt.Sprintf("%s[%d]", path, i), v.Index(i))
			}
		case v.Kind() == reflect.Struct:
			storedFields(v, func(field reflect.StructField, value reflect.Value) {
				if field.Anonymous {
					visit(path, value)
				} else {
					visit(strings.TrimPrefix(path+"."+field.Name, "."), value)
				}
			})
		case v.Kind() == reflect.String:
			fmt.Fprintf(&out, "%s %q\n", path, v.String())
		default:
			fmt.Fprintf(&out, "%s %v\n", path, v.Interface())
		}
	}
	visit("", reflect.ValueOf(pointer))
	return out.String()
}

// fill gives every stored field a value that its neighbours do not have, and every list two elements.
func fill(v reflect.Value, last *int64) {
	*last++
	switch n := *last; {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.UnixMilli(epoch + n).UTC()))
	case v.Type() == reflect.TypeFor[time.Duration]():
		v.SetInt(n * int64(time.Millisecond))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), last)
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
		if v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		}
		for i := range v.Len() {
			fill(v.Index(i), last)
		}
	case v.Kind() == reflect.Struct:
		storedFields(v, func(_ reflect.StructField, value reflect.Value) { fill(value, last) })
		switch v.Type().Name() {
		case "Count":
			v.FieldByName("Destination").SetInt(1) // an index
		case "member":
			settable(v.FieldByName("dirty")).SetBool(true)
		case "timeline", "episodes":
			settable(v.FieldByName("unsaved")).SetInt(2)
		}
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprint("text", n))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.Uint8:
		v.SetUint(uint64(n%255 + 1))
	case v.CanUint():
		v.SetUint(uint64(n))
	case v.CanInt():
		v.SetInt(n)
	default:
		v.SetFloat(float64(n)) // panics for a kind that this test has yet to learn
	}
}
